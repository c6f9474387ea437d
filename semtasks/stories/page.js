"use strict";
const [ID, TITLE, LANG, DATE, LINK, LIVE] = [0, 1, 2, 3, 4, 5];
const AT_ONCE = 50, MOST_BARS = 60, DAY = 86400000;
const data = JSON.parse(document.getElementById("data").textContent);
const names = new Map(Object.entries(data.languages));
const stories = data.stories.map((articles, at) => ({ number: at + 1, articles }));
const dates = [...new Set(data.stories.flat().map((article) => article[DATE]))].filter(Boolean).sort();
const sinceFirst = (date) => (Date.parse(date) - Date.parse(dates[0])) / DAY;
const span = sinceFirst(dates.at(-1)) + 1, daysPerBar = Math.ceil(span / MOST_BARS);
const barOf = new Map(dates.map((date) => [date, Math.floor(sinceFirst(date) / daysPerBar)]));

// Strings become text nodes, so nothing in an article is ever read as markup.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const counted = (count, one, several) => `${count.toLocaleString("en")} ${count === 1 ? one : several}`;
const fold = (text) => text.normalize("NFKD").toLowerCase().replace(/\p{M}/gu, "").replaceAll("ı", "i");
const headline = (article) => article[TITLE] || "(no text)";
const language = (article) => names.get(article[LANG]) || "";

function dotted(parts) {
  const shown = parts.filter(Boolean).flatMap((part) => [" · ", element("bdi", {}, part)]);
  return element("span", { className: "quiet" }, ...shown.slice(1));
}

function bars(articles) {
  const counts = new Map(), width = 100 / Math.ceil(span / daysPerBar);
  for (const { [DATE]: date } of articles) if (date) counts.set(barOf.get(date), (counts.get(barOf.get(date)) || 0) + 1);
  const most = Math.max(...counts.values());
  return element("span", { className: "bars" }, ...[...counts].map(([at, count]) => {
    const from = new Date(Date.parse(dates[0]) + at * daysPerBar * DAY).toISOString().slice(0, 10);
    const bar = element("i", { title: `${daysPerBar > 1 ? "From " : ""}${from}: ${counted(count, "article", "articles")}` });
    Object.assign(bar.style, { left: `${at * width}%`, width: `${0.9 * width}%`, height: `${Math.max(8, 100 * count / most)}%` });
    return bar;
  }));
}

function showSome(parent, items, draw, from = 0) {
  parent.append(...items.slice(from, from + AT_ONCE).map(draw));
  const left = items.length - from - AT_ONCE;
  if (left <= 0) return;
  const more = element("button", {}, `Show more (${left.toLocaleString("en")} left)`);
  more.onclick = () => { more.remove(); showSome(parent, items, draw, from + AT_ONCE); };
  parent.append(more);
}

function drawArticle(article) {
  const title = element("bdi", { lang: article[LANG] }, headline(article));
  const shown = article[LIVE] ? element("a", { href: article[LINK], target: "_blank", rel: "noopener" }, title) : title;
  return element("li", {}, shown, dotted([language(article), article[DATE], article[ID], !article[LIVE] && article[LINK]]));
}

function drawStory({ number, articles }) {
  const tally = new Map();
  for (const name of articles.map(language).filter(Boolean)) tally.set(name, (tally.get(name) || 0) + 1);
  const languages = [...tally].sort((a, b) => b[1] - a[1]).map(([name, count]) => count > 1 ? `${name} ${count}` : name);
  const days = [...new Set(articles.map((article) => article[DATE]))].filter(Boolean).sort();
  const words = element("span", {},
    element("span", { className: "headline" }, element("bdi", { lang: articles[0][LANG] }, headline(articles[0]))),
    dotted([`Story ${number}`, days.length > 1 ? `${days[0]} to ${days.at(-1)}` : days[0], languages.join(", ")]));
  const size = element("span", { className: "size", title: counted(articles.length, "article", "articles") }, `${articles.length}`);
  const list = element("ul", {});
  const story = element("details", {}, element("summary", {}, size, words, days.length && span > 1 ? bars(articles) : ""), list);
  const byDate = (a, b) => (a[DATE] || "z").localeCompare(b[DATE] || "z");
  story.addEventListener("toggle", () => showSome(list, [...articles].sort(byDate), drawArticle), { once: true });
  return story;
}

function show() {
  const words = fold(filter.value).split(/\s+/).filter(Boolean);
  const text = (story) => story.text ??= fold(story.articles.map((a) => [...a.slice(0, LIVE), language(a)].join(" ")).join(" "));
  const found = stories.filter((story) => words.every((word) => text(story).includes(word)));
  const articles = found.flatMap((story) => story.articles);
  document.getElementById("count").textContent = found.length
    ? `${counted(found.length, "story", "stories")} with ${counted(articles.length, "article", "articles")}, the largest first`
    : "No story matches.";
  if (dates.length) {
    const labels = [dates[0], `Articles ${daysPerBar > 1 ? `in each ${daysPerBar} days` : "each day"}`, dates.at(-1)];
    const axis = element("div", { className: "axis quiet" }, ...labels.map((label) => element("span", {}, label)));
    document.getElementById("timeline").replaceChildren(bars(articles), axis);
  }
  const list = document.getElementById("stories");
  list.replaceChildren();
  showSome(list, found, drawStory);
}

const filter = document.getElementById("filter");
let waiting;
filter.oninput = () => { clearTimeout(waiting); waiting = setTimeout(show, 120); };
show();
