// Drawing the stories that `view` asks for.

// Words

const counted = (count, one, several = `${one}s`) => `${count.toLocaleString("en")} ${count === 1 ? one : several}`;
const some = (count, ...nouns) => count ? counted(count, ...nouns) : "";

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

// Elements

// Strings become text nodes, so nothing in an article is ever read as markup.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

const byId = (id) => document.getElementById(id);
const isolated = (part) => element("bdi", {}, part);
const joined = (parts, between) => parts.filter(Boolean).flatMap((part) => [between, isolated(part)]).slice(1);
const dotted = (...parts) => element("span", { className: "quiet", dir: "ltr" }, ...joined(parts, " · "));
const phrase = (...parts) => element("span", { dir: "ltr" }, ...parts);
const badge = (text) => element("b", { className: "badge" }, text);
const passage = (className, text, lang) => element("span", { className: `text ${className}`, lang, dir: direction(text) }, text);
const section = (id, heading, inside) => inside.firstChild ? element("section", { id }, element("h2", {}, heading), inside) : "";
const dated = (date) => zonesAreMixed && lacksZone(date) ? `${shown(date)} (no zone)` : shown(date);

function paged(parent, items, draw, atFirst, from = 0) {
  const to = from + atFirst + 1 < items.length ? from + atFirst : items.length;
  parent.append(...items.slice(from, to).map(draw));
  if (to < items.length) {
    const more = element("button", { className: "more" }, `Show more (${(items.length - to).toLocaleString("en")} left)`);
    more.drawRest = () => items.slice(to).map(draw);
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

// Paper has no buttons, so every list is drawn to its end for as long as the printing takes.
function drawForPrint() {
  const added = [...document.querySelectorAll(".more")]
    .flatMap((more) => more.drawRest().map((item) => more.parentNode.insertBefore(item, more)));
  addEventListener("afterprint", () => added.forEach((item) => item.remove()), { once: true });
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
    dotted(isNew(article) && badge("New"), article.source, date && element("time", { title: date }, dated(date)), article.language,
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

function drawStory(story, axis, matches, isLead) {
  const { articles, size, reports, status, first, latest, first_source: firstSource } = story;
  const spoken = commonest(articles, "language").map(([name, own]) => own.length > 1 ? `${name} ${own.length}` : name);
  const leader = size > 1 && firstSource, others = commonest(articles, "source").map(([name]) => name).filter((name) => name !== leader);
  const headline = story.headline || articles[0]?.line || "(no text)";
  const matching = articles.filter(matches).length;
  const summary = element("summary", { onclick: () => rememberStory(story, !details.open) },
    element("span", { className: "size", title: counted(size, "article") }, `${size}`),
    element("span", {},
      passage("headline", headline, articles.find((article) => article.title === headline)?.lang ?? ""),
      dotted(status === "new" && badge("New"), status === "grew" && badge(story.added ? `Grew by ${story.added}` : "Grew"),
        matching && element("b", { className: "matching" }, counted(matching, "match", "matches")),
        `Story #${story.story}`, reports < size && `${counted(reports, "report")} and ${counted(size - reports, "copy", "copies")}`,
        first === latest ? dated(first) : `${dated(first)} to ${dated(latest)}`, spoken.join(", ")),
      dotted(leader && phrase("First in ", isolated(leader)),
        others.length && phrase(leader ? "also in " : "", ...joined(others.slice(0, 3), ", "), others.length > 3 ? ` and ${others.length - 3} more` : ""))),
    axis?.length > 1 && drawBars(articles, axis));
  const inside = () => element("div", {},
    drawTimeline(articles, axisOf(articles)),
    drawArticles(articles, matches, isLead ? 3 : 50),
    element("a", { className: "quiet address", href: `#story=${story.story}` }, "Link to this story"));
  const details = folded("story", summary, inside, isLead || isAddressed(story));
  details.id = `story-${story.story}`;
  return details;
}

function drawOutlets(stories, articles) {
  const firsts = groupedBy(stories.filter((story) => story.size > 1), "first_source");
  return paged(element("div", { className: "outlets" }), commonest(articles, "source"), ([name, own]) =>
    element("button", { onclick: () => chooseOutlet(name) }, isolated(name),
      dotted(counted(own.length, "article"), some(own.filter((article) => article.copy_of).length, "copy", "copies"),
        firsts.has(name) && `first on ${firsts.get(name).length}`)), 11);
}

function drawCounts(found, articles, junkFound, matching) {
  const withStatus = (status) => found.filter((story) => story.status === status).length.toLocaleString("en");
  const single = found.filter((story) => story.size === 1).length;
  const ofWhich = matching ? `, of which ${counted(matching, "matches", "match")}` : "";
  byId("count").textContent = [
    found.length ? `${counted(found.length, "story", "stories")} with ${counted(articles.length, "article")}${ofWhich}` : "No story was found",
    found.some(hasChanged) && `the last addition began ${withStatus("new")} and grew ${withStatus("grew")}`,
    single && `${counted(single, "story", "stories")} of one article`,
    some(articles.filter((article) => article.copy_of).length, "copy", "copies"),
    junkFound.length && `${counted(junkFound.length, "page")} of junk set apart`,
    zoneNote(articles.map((article) => article.date)),
  ].filter(Boolean).join(" · ");
}

// A word in an outlet's name does not bring all that the outlet wrote: "India" is not "The Times of India".
function drawNamesakes(test) {
  const names = test && !test(searchable([], [])) ? outletNames.filter((name) => test(searchable([name], []))) : [];
  const choose = (name) => element("button", { onclick: () => chooseOutlet(name, { filter: "" }) }, isolated(name));
  return names.length ? paged(element("p", { id: "namesakes" }, "Outlets with such a name: "), names, choose, 5) : "";
}

function drawPage() {
  const test = queryTest(view.filter), isNarrowed = Boolean(test || view.outlet || view.lang);
  const passes = (article) => (!view.outlet || article.source === view.outlet) && (!view.lang || article.lang === view.lang)
    && (!test || test(searchableArticle(article)));
  const matches = (article) => isNarrowed && passes(article);
  const found = stories.filter((story) => STATUSES[view.status](story) && story.articles.some(passes)).sort(ORDERS[view.order]);
  const changed = found.filter(hasChanged), unchanged = found.filter((story) => !hasChanged(story));
  const articles = found.flatMap((story) => story.articles), axis = axisOf(articles);
  const junkFound = view.status === "all" ? junk.filter(passes) : [];
  drawCounts(found, articles, junkFound, articles.filter(matches).length);

  const lead = view.story ? null : changed[0] ?? unchanged[0];
  const list = (listed) => paged(element("div", {}), listed, (story) => drawStory(story, axis, matches, story === lead), 25);
  const outlets = section("outlets", "Outlets", drawOutlets(found, articles));
  document.querySelector("main").replaceChildren(
    view.outlet && element("button", { id: "outlet", onclick: () => chooseOutlet("") }, "Only stories in ", isolated(view.outlet), ". Show all"),
    drawNamesakes(test),
    drawTimeline(articles, axis),
    ...changed.length
      ? [section("changed", "New and growing stories", list(changed)), outlets, section("stories", "Other stories", list(unchanged))]
      : [section("stories", "Stories", list(unchanged)), outlets],
    section("junk", "Robot checks and other junk", drawArticles(junkFound, matches, 3)));

  // The story of the address may lie far down its list, or outside the filter.
  if (view.story && !byId(`story-${view.story}`)) {
    const story = stories.find(isAddressed);
    const inside = story ? drawStory(story, null, matches, false) : element("p", {}, "This page has no such story. It may have joined another.");
    document.querySelector("main").prepend(section("addressed", `Story #${view.story}`, inside));
  }
}
