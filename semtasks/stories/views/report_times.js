// Dates come as 2025-06-02, 2025-06-02T09:30:00 or 2025-06-02T09:30:00+01:00. Only the last kind can be converted.

const MINUTE = 60000, HOUR = 60 * MINUTE, DAY = 24 * HOUR, MOST_BARS = 60;

const hasTime = (date) => date.length > 10;
const hasZone = (date) => /T.*[Z+-]/.test(date);
const lacksZone = (date) => hasTime(date) && !hasZone(date);
const asUtc = (date) => Date.parse(lacksZone(date) ? `${date}Z` : date);

// For putting in order, as the index does: a time without a zone counts as UTC, and a day without a time as its end.
const instant = (date) => asUtc(hasTime(date) ? date : `${date}T23:59:59`);
const earlierFirst = (a, b) => isNaN(a) - isNaN(b) || a - b;

// What the page shows, as a time in UTC that reads the same: the reader's clock, or else the date as it was given.
const clockOf = (date) => asUtc(date) - (hasZone(date) ? new Date(date).getTimezoneOffset() * MINUTE : 0);
const written = (clock, withTime) => new Date(clock).toISOString().slice(0, withTime ? 16 : 10).replace("T", " ");
const shown = (date) => isNaN(clockOf(date)) ? date : written(clockOf(date), hasTime(date));

function zoneNote(dates) {
  const converted = `times in ${Intl.DateTimeFormat().resolvedOptions().timeZone}`;
  if (!dates.some(lacksZone)) return dates.some(hasZone) ? converted : "";
  return dates.some(hasZone) ? `${converted} unless marked “no zone”` : "times as given, with no zone";
}

// The axis covers the bulk of the dates and those near it. The rest are strays, which get a bar at either end.
function axisOf(articles) {
  const clocks = Float64Array.from(articles.map((article) => article.clock).filter(isFinite)).sort();
  if (!clocks.length) return null;
  const tail = clocks.length > 3 ? Math.ceil(clocks.length / 10) : 0, low = clocks[tail], high = clocks.at(-1 - tail);
  const reach = Math.max(high - low, 7 * DAY), near = (clock) => low - reach <= clock && clock <= high + reach;
  const first = clocks.find(near), last = clocks.findLast(near);
  const timed = articles.every((article) => !near(article.clock) || hasTime(article.date));
  const step = (timed && [1, 3, 6].find((hours) => last - first < hours * HOUR * MOST_BARS)) * HOUR
    || Math.ceil((last - first + DAY) / DAY / MOST_BARS) * DAY;
  const start = Math.floor(first / Math.min(step, DAY)) * Math.min(step, DAY);
  const length = Math.floor((last - start) / step) + 1;
  const barOf = (clock) => near(clock) ? Math.floor((clock - start) / step) : clock < first ? -1 : length;
  const strays = (bar) => clocks.filter((clock) => barOf(clock) === bar).length;
  return { first, last, start, step, length, barOf, earlier: strays(-1), later: strays(length) };
}
