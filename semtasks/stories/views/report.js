"use strict";
const MINUTE = 60000, HOUR = 60 * MINUTE, DAY = 24 * HOUR, MOST_BARS = 60;

// Words

const counted = (count, one, several = `${one}s`) => `${count.toLocaleString("en")} ${count === 1 ? one : several}`;
const some = (count, ...nouns) => count ? counted(count, ...nouns) : "";
const fold = (text) => text.normalize("NFKD").toLowerCase().replace(/\p{M}/gu, "").replaceAll("ı", "i");

// By most letters, since dir="auto" goes by the first, and an Arabic headline may begin with "BBC".
function direction(text) {
  const count = (letters) => text.match(letters)?.length ?? 0;
  return 2 * count(/[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]/g) > count(/\p{L}/gu) ? "rtl" : "ltr";
}

function groupedBy(items, key) {
  const groups = new Map();
  for (const item of items) (groups.get(item[key]) ?? groups.set(item[key], []).get(item[key])).push(item);
  return groups;
}

const commonest = (articles, key) => [...groupedBy(articles, key)].filter(([name]) => name).sort((a, b) => b[1].length - a[1].length);

// Times

const hasTime = (date) => date.length > 10;
// A date without a zone is read on the reader's clock, so that it is shown as it was given.
const instant = (date) => date ? Date.parse(hasTime(date) ? date : `${date}T00:00`) : NaN;
const onClock = (time) => time - new Date(time).getTimezoneOffset() * MINUTE;
const written = (clock, withTime) => new Date(clock).toISOString().slice(0, withTime ? 16 : 10).replace("T", " ");
const shown = (date) => isNaN(instant(date)) ? date : written(onClock(instant(date)), hasTime(date));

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

// Drawing

// Strings become text nodes, so nothing in an article is ever read as markup.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

const isolated = (part) => element("bdi", {}, part);
const joined = (parts, between) => parts.filter(Boolean).flatMap((part) => [between, isolated(part)]).slice(1);
const dotted = (...parts) => element("span", { className: "quiet", dir: "ltr" }, ...joined(parts, " · "));
const phrase = (...parts) => element("span", { dir: "ltr" }, ...parts);
const badge = (text) => element("b", { className: "badge" }, text);
const passage = (className, text, lang) => element("span", { className: `text ${className}`, lang, dir: direction(text) }, text);

function paged(parent, items, draw, atFirst, from = 0) {
  const to = from + atFirst + 1 < items.length ? from + atFirst : items.length;
  parent.append(...items.slice(from, to).map(draw));
  if (to < items.length) {
    const more = element("button", { className: "more" }, `Show more (${(items.length - to).toLocaleString("en")} left)`);
    more.onclick = () => {
      // The keyboard goes on from the first item added.
      paged(parent, items, draw, 50, to);
      const next = more.nextElementSibling.querySelector(".story > summary") ?? more.nextElementSibling;
      if (next.tabIndex < 0) next.tabIndex = -1;
      next.focus();
      more.remove();
    };
    parent.append(more);
  }
  return parent;
}

function folded(className, summary, drawInside, open) {
  const details = element("details", { className, open }, summary);
  if (open) details.append(drawInside());
  else details.addEventListener("toggle", () => details.append(drawInside()), { once: true });
  return details;
}

function drawBars(articles, { start, step, length, barOf, earlier, later }) {
  const bars = new Map();
  for (let at = earlier ? -1 : 0; at < length + Boolean(later); at++) bars.set(at, []);
  for (const article of articles) if (isFinite(article.clock)) bars.get(barOf(article.clock)).push(article);
  const most = Math.max(1, ...[...bars.values()].map((bar) => bar.length));
  return element("span", { className: "bars" }, ...[...bars].map(([at, bar]) => {
    const stray = at < 0 ? "Much earlier" : at === length ? "Much later" : "", fresh = bar.filter(isNew).length;
    return element("i", {
      className: stray && "stray",
      title: `${stray || `From ${written(start + at * step, step < DAY)}`}: ${counted(bar.length, "article")}`,
      style: bar.length ? `height: ${Math.max(8, 100 * bar.length / most)}%; --share: ${100 * fresh / bar.length}%` : "",
    });
  }));
}

function drawTimeline(articles, axis) {
  if (!axis || axis.first === axis.last) return "";
  const { first, last, step, earlier, later } = axis, undated = articles.filter((article) => isNaN(article.clock)).length;
  const each = step < DAY ? counted(step / HOUR, "hour") : counted(step / DAY, "day");
  const labels = [
    [written(first, step < DAY), earlier && `${earlier} much earlier`],
    [`Articles every ${each.replace(/^1 /, "")}`, articles.some(isNew) && badge("new"), undated && `${undated} undated`],
    [written(last, step < DAY), later && `${later} much later`],
  ];
  return element("div", { className: "timeline" },
    drawBars(articles, axis), element("div", { className: "axis" }, ...labels.map((label) => dotted(...label))));
}

function drawArticle(article, matches) {
  const { title, line, lang, url, date, copies = [] } = article, live = /^https?:\/\/\S+$/i.test(url);
  const heading = passage("title", title || line || "(no text)", lang);
  if (live) heading.append(element("a", { href: url, target: "_blank", rel: "noopener" }, heading.firstChild));
  const fresh = some(copies.filter(isNew).length, "new", "new");
  return element("article", { className: matches(article) ? "match" : "" },
    heading,
    title && line && passage("line", line, lang),
    dotted(isNew(article) && badge("New"), article.source, date && element("time", { title: date }, shown(date)), article.language,
      article.id, article.copy_of && phrase("copy of ", isolated(article.copy_of)), !live && url),
    copies.length && folded("copies",
      element("summary", { className: "quiet" }, counted(copies.length, "copy", "copies"), fresh && ", ", fresh && badge(fresh)),
      () => paged(element("div", {}), copies, (copy) => drawArticle(copy, matches), 50), copies.some(matches)));
}

// What matches the filter comes first, then what is new, and each in the order of time.
function drawArticles(articles, matches, atFirst) {
  const originals = new Map(articles.filter((article) => !article.copy_of).map((article) => [article.id, article]));
  const copies = groupedBy(articles, "copy_of");
  const listed = articles.filter((article) => !originals.has(article.copy_of))
    .map((article) => ({ ...article, copies: originals.has(article.id) && copies.get(article.id) || [] }));
  const rank = (article) => 2 * [article, ...article.copies].some(matches) + [article, ...article.copies].some(isNew);
  return paged(element("div", {}), listed.sort((a, b) => rank(b) - rank(a)), (article) => drawArticle(article, matches), atFirst);
}

function drawStory(story, axis, matches, open) {
  const { articles, size, reports, status, first, latest, first_source: firstSource } = story;
  const spoken = commonest(articles, "language").map(([name, own]) => own.length > 1 ? `${name} ${own.length}` : name);
  const leader = size > 1 && firstSource, others = commonest(articles, "source").map(([name]) => name).filter((name) => name !== leader);
  const headline = story.headline || articles[0]?.line || "(no text)";
  const summary = element("summary", {},
    element("span", { className: "size", title: counted(size, "article") }, `${size}`),
    element("span", {},
      passage("headline", headline, articles.find((article) => article.title === headline)?.lang ?? ""),
      dotted(status === "new" && badge("New"), status === "grew" && badge(story.added ? `Grew by ${story.added}` : "Grew"),
        `Story #${story.story}`, reports < size && `${counted(reports, "report")} and ${counted(size - reports, "copy", "copies")}`,
        first === latest ? shown(first) : `${shown(first)} to ${shown(latest)}`, spoken.join(", ")),
      dotted(leader && phrase("First in ", isolated(leader)),
        others.length && phrase(leader ? "also in " : "", ...joined(others.slice(0, 3), ", "), others.length > 3 ? ` and ${others.length - 3} more` : ""))),
    axis?.length > 1 && drawBars(articles, axis));
  const inside = () => element("div", {}, drawTimeline(articles, axisOf(articles)), drawArticles(articles, matches, open ? 3 : 50));
  return folded("story", summary, inside, open);
}

function drawOutlets(stories, articles) {
  const firsts = groupedBy(stories.filter((story) => story.size > 1), "first_source");
  return paged(element("div", { className: "outlets" }), commonest(articles, "source"), ([name, own]) =>
    element("button", { onclick: () => chooseOutlet(name) }, isolated(name),
      dotted(counted(own.length, "article"), some(own.filter((article) => article.copy_of).length, "copy", "copies"),
        firsts.has(name) && `first on ${firsts.get(name).length}`)), 11);
}

function chooseOutlet(name) {
  outlet = name;
  show();
  scrollTo(0, 0);
  (document.getElementById("outlet") ?? document.querySelector(".outlets button"))?.focus({ preventScroll: true });
}

function show() {
  const terms = [...fold(filter.value).matchAll(/["“]([^"”]+)["”]|[^\s"“”]+/g)].map(([word, quoted]) => quoted ?? word);
  const words = (article) => article.words ??= fold([article.title, article.line, article.source, article.language, article.lang,
    article.date, shown(article.date), article.id, article.url].join("\n"));
  const fromOutlet = (article) => !outlet || article.source === outlet;
  const passes = (article) => fromOutlet(article) && terms.every((term) => words(article).includes(term));
  const matches = (article) => Boolean(outlet || terms.length) && passes(article);
  const has = (story, term) => term === `#${story.story}` || story.articles.some((article) => words(article).includes(term));
  const found = stories.filter((story) => story.articles.some(fromOutlet) && terms.every((term) => has(story, term)));
  found.sort(ORDERS[order.value]);
  const changed = found.filter((story) => story.status !== "unchanged"), unchanged = found.filter((story) => story.status === "unchanged");
  const articles = found.flatMap((story) => story.articles), axis = axisOf(articles);
  const junkFound = junk.filter(passes), single = found.filter((story) => story.size === 1).length;

  const withStatus = (status) => changed.filter((story) => story.status === status).length.toLocaleString("en");
  document.getElementById("count").textContent = [
    found.length ? `${counted(found.length, "story", "stories")} with ${counted(articles.length, "article")}` : "No story was found",
    changed.length && `the last addition began ${withStatus("new")} and grew ${withStatus("grew")}`,
    single && `${counted(single, "story", "stories")} of one article`,
    some(articles.filter((article) => article.copy_of).length, "copy", "copies"),
    junkFound.length && `${counted(junkFound.length, "page")} of junk set apart`,
    articles.some((article) => hasTime(article.date)) && `times in ${Intl.DateTimeFormat().resolvedOptions().timeZone}`,
  ].filter(Boolean).join(" · ");

  const lead = changed[0] ?? unchanged[0];
  const section = (id, heading, inside) => inside.firstChild ? element("section", { id }, element("h2", {}, heading), inside) : "";
  const list = (listed) => paged(element("div", {}), listed, (story) => drawStory(story, axis, matches, story === lead), 25);
  const outlets = section("outlets", "Outlets", drawOutlets(found, articles));
  document.querySelector("main").replaceChildren(
    outlet && element("button", { id: "outlet", onclick: () => chooseOutlet("") }, "Only stories in ", isolated(outlet), ". Show all"),
    drawTimeline(articles, axis),
    ...anyChanged
      ? [section("changed", "New and growing stories", list(changed)), outlets, section("stories", "Other stories", list(unchanged))]
      : [section("stories", "Stories", list(unchanged)), outlets],
    section("junk", "Robot checks and other junk", drawArticles(junkFound, matches, 3)));
}

// The collection

function rows(columns) {
  const names = Object.keys(columns);
  return columns.story.map((_, at) => {
    const row = {};
    for (const name of names) row[name] = columns[name][at];
    return row;
  });
}

const data = JSON.parse(document.getElementById("data").textContent), languages = new Map(Object.entries(data.languages));
const everyArticle = rows(data.articles), stories = rows(data.stories);
const anyChanged = stories.some((story) => story.status !== "unchanged"), isNew = (article) => anyChanged && article.new;
const earlierFirst = (a, b) => isNaN(a) - isNaN(b) || a - b;
for (const article of everyArticle) {
  article.time = instant(article.date);
  article.clock = onClock(article.time);
  article.language = languages.get(article.lang);
}
everyArticle.sort((a, b) => earlierFirst(a.time, b.time));
const junk = everyArticle.filter((article) => article.junk);
const members = groupedBy(everyArticle.filter((article) => !article.junk), "story");
for (const story of stories) {
  story.articles = members.get(story.story) ?? [];
  story.added = story.status === "unchanged" ? 0 : story.articles.filter(isNew).length;
  story.time = instant(story.latest);
}
const largest = (a, b) => b.added - a.added || b.size - a.size || a.story - b.story;
const ORDERS = { largest, latest: (a, b) => earlierFirst(-a.time, -b.time) || largest(a, b) };

const filter = document.getElementById("filter"), order = document.getElementById("order");
let outlet = "", waiting;
filter.oninput = () => { clearTimeout(waiting); waiting = setTimeout(show, 120); };
order.onchange = show;
if (anyChanged) order.options[0].text = "Most grown first";
show();
