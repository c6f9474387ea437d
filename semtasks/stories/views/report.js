// The collection, and the reader's view of it, which the address holds.

// The collection

function rows(columns) {
  const names = Object.keys(columns);
  return columns.story.map((_, at) => {
    const row = {};
    for (const name of names) row[name] = columns[name][at];
    return row;
  });
}

function searchableArticle(article) {
  if (!article.searchable) {
    const { title, line, source, id, url, story, date } = article, time = shown(date);
    const day = time.slice(0, 10), month = time.slice(0, 7);
    article.searchable = searchable([title, line], [source, `${id}`, url, `#${story}`, date, time, day, month]);
  }
  return article.searchable;
}

const data = JSON.parse(byId("data").textContent), languages = new Map(Object.entries(data.languages));
const everyArticle = rows(data.articles), stories = rows(data.stories);
const hasChanged = (story) => story.status !== "unchanged";
const anyChanged = stories.some(hasChanged), isNew = (article) => anyChanged && article.new;
for (const article of everyArticle) {
  article.time = instant(article.date);
  article.clock = clockOf(article.date);
  article.language = languages.get(article.lang);
}
everyArticle.sort((a, b) => earlierFirst(a.time, b.time));
const junk = everyArticle.filter((article) => article.junk), inStories = everyArticle.filter((article) => !article.junk);
const members = groupedBy(inStories, "story");
for (const story of stories) {
  story.articles = members.get(story.story) ?? [];
  story.added = hasChanged(story) ? story.articles.filter(isNew).length : 0;
  story.time = instant(story.latest);
}
const outletNames = commonest(inStories, "source").map(([name]) => name);
const zonesAreMixed = data.articles.date.some(hasZone) && data.articles.date.some(lacksZone);

// The view

const largest = (a, b) => b.added - a.added || b.size - a.size || a.story - b.story;
const ORDERS = { largest, latest: (a, b) => earlierFirst(-a.time, -b.time) || largest(a, b) };
const STATUSES = { all: () => true, changed: hasChanged, new: (story) => story.status === "new" };
const WHOLE_VIEW = { story: "", filter: "", lang: "", outlet: "", status: "all", order: "largest" };
const MENUS = ["lang", "status", "order"];
let view;

const isAddressed = (story) => `${story.story}` === view.story;

function addressedView() {
  const given = new URLSearchParams(location.hash.slice(1)), asked = {};
  for (const [name, usual] of Object.entries(WHOLE_VIEW)) asked[name] = given.get(name) ?? usual;
  // An address may have been made for another page, whose menus had other choices.
  for (const name of MENUS) {
    if (![...byId(name).options].some((option) => option.value === asked[name])) asked[name] = WHOLE_VIEW[name];
  }
  const heir = stories.find((story) => story.merged.includes(Number(asked.story)));
  if (heir) asked.story = `${heir.story}`;
  return asked;
}

// Each change is a step for Back, but a run of typing is only one.
function remember(changes, { typed = false } = {}) {
  view = { ...view, ...changes };
  const unusual = Object.entries(view).filter(([name, value]) => value !== WHOLE_VIEW[name]);
  const address = `#${new URLSearchParams(unusual)}`;
  if (typed && history.state?.typed) history.replaceState({ typed }, "", address);
  else history.pushState({ typed }, "", address);
}

function rememberStory(story, isOpening) {
  if (isOpening) remember({ story: `${story.story}` });
  else if (isAddressed(story)) remember({ story: "" });
}

function narrow(changes, how) {
  remember({ ...changes, story: "" }, how);
  drawPage();
}

function chooseOutlet(outlet, changes = {}) {
  narrow({ outlet, ...changes });
  byId("filter").value = view.filter;
  scrollTo(0, 0);
  (byId("outlet") ?? document.querySelector(".outlets button"))?.focus({ preventScroll: true });
}

function followAddress() {
  const before = view;
  view = addressedView();
  for (const name of ["filter", ...MENUS]) byId(name).value = view[name];
  // Where only the open story differs, the lists stay as long as the reader made them.
  const sameLists = before && Object.keys(view).every((name) => name === "story" || view[name] === before[name]);
  const isDrawn = !view.story || byId(`story-${view.story}`);
  if (!sameLists || !isDrawn || byId("addressed")) drawPage();
  else if (before.story !== view.story) byId(`story-${before.story}`)?.removeAttribute("open");
  const addressed = byId(`story-${view.story}`);
  if (addressed) {
    addressed.open = true;
    (addressed.closest("#addressed") ?? addressed).scrollIntoView();
    addressed.querySelector("summary").focus({ preventScroll: true });
  }
}

const spoken = commonest(inStories, "lang").map(([code]) => new Option(languages.get(code), code));
byId("lang").append(...spoken.sort((a, b) => a.text.localeCompare(b.text, "en")));
byId("lang").hidden = !spoken.length;
if (anyChanged) {
  byId("status").append(new Option("New or grown", "changed"), new Option("Only new", "new"));
  byId("order").options[0].text = "Most grown first";
}
byId("status").hidden = !anyChanged;

let typing;
byId("filter").oninput = () => {
  clearTimeout(typing);
  typing = setTimeout(() => narrow({ filter: byId("filter").value }, { typed: true }), 120);
};
for (const name of MENUS) byId(name).onchange = () => narrow({ [name]: byId(name).value });
addEventListener("popstate", followAddress);
addEventListener("beforeprint", drawForPrint);
followAddress();
