// The filter's queries: words, "phrases", prefix*, AND, OR, NOT and brackets.

// Other marks, such as the vowels of Hindi and Thai or the voicing of kana, tell words apart and so are kept.
const ACCENTS = /[\u0300-\u036f\u0640]|(?=\p{M})[\u0590-\u06ff]|(?!\u200b)\p{Default_Ignorable_Code_Point}/gu;
const PLAIN_LETTERS = { ł: "l", ø: "o", đ: "d", ħ: "h", ς: "σ", ʼ: "'", ʻ: "'", ʹ: "'", ی: "ي", ى: "ي", ک: "ك" };
const UNPLAIN_LETTERS = new RegExp(`[${Object.keys(PLAIN_LETTERS).join("")}]`, "g");
// A word may begin and end anywhere in these scripts. Korean has spaces, but joins particles and nouns to a word.
const UNSPACED = ["Han", "Hiragana", "Katakana", "Hangul", "Thai", "Lao", "Khmer", "Myanmar"].map((name) => `\\p{scx=${name}}`).join("");
const UNSPACED_RUN = new RegExp(`[${UNSPACED}]+`, "gu"), UNSPACED_LETTER = new RegExp(`[${UNSPACED}]`, "u");
// Arabic and Hebrew write "and", "the" and some prepositions as part of the next word.
const JOINED_PREFIXES = [
  [/^\p{sc=Arabic}/u, "[وف]?(?:[بك]?ال|لل|[بكل])?"],
  [/^\p{sc=Hebrew}/u, "ו?ש?[בכלמ]?ה?"],
];
// A quotation mark inside a word opens no phrase, since Hebrew writes its acronyms with one.
const TOKEN = /["“„][^"“”]*["“”]?\*?|[()]|[^\s()]+/g;

// Going by way of capitals makes ß equal ss, and ı equal i.
const fold = (text) => text.normalize("NFKD").toLowerCase().replace(ACCENTS, "").toUpperCase().toLowerCase()
  .replace(UNPLAIN_LETTERS, (letter) => PLAIN_LETTERS[letter]).normalize("NFC");
// Symbols go before the folding, which would spell ™ as letters.
const wordsOf = (text) => fold(text.replace(/\p{S}/gu, " ")).replace(/[^\p{L}\p{M}\p{N}]+/gu, " ")
  .replace(UNSPACED_RUN, " $& ").split(" ").filter(Boolean);
const labelOf = (text) => fold(text).replace(/[‘’]/g, "'").trim().replace(/\s+/g, " ");

// What a query looks in: the words of `texts`, and `labels`, which match only as a whole.
function searchable(texts, labels) {
  return {
    words: texts.map((text) => ` ${wordsOf(text).join(" ")} `).join("\n"),
    labels: labels.filter(Boolean).map(labelOf),
  };
}

function phrasePattern(words, isPrefix) {
  const letters = [...words.join("")];
  const prefixesOf = (word) => JOINED_PREFIXES.find(([script]) => script.test(word))?.[1] ?? "";
  const phrase = words.map((word) => prefixesOf(word) + word).join(" ");
  const before = UNSPACED_LETTER.test(letters[0]) ? "" : " ";
  const after = isPrefix || UNSPACED_LETTER.test(letters.at(-1)) ? "" : " ";
  return new RegExp(before + phrase + after);
}

function termTest(term) {
  const text = term.replace(/^["“„]|["“”]?\*?$/g, ""), label = labelOf(text), words = wordsOf(text);
  const isStoryNumber = /^#\d+$/.test(label);
  const pattern = words.length && !isStoryNumber ? phrasePattern(words, term.endsWith("*")) : null;
  return (target) => target.labels.includes(label) || Boolean(pattern?.test(target.words));
}

// A test of a `searchable`, or null if the query asks for nothing. The page filters as the reader types, so
// a quotation or bracket that is still open ends with the query, and an operator that lacks its term is passed over.
function queryTest(query) {
  const tokens = (query.match(TOKEN) ?? []).filter((token) => /[()\p{L}\p{N}\p{So}]/u.test(token));
  const take = (token) => tokens[0] === token && tokens.shift();
  const atEnd = () => !tokens.length || [")", "OR"].includes(tokens[0]);
  const combined = (tests, method) => tests.length ? (target) => tests[method]((test) => test(target)) : null;

  function anyOf() {
    const alternatives = [allOf()];
    while (take("OR")) alternatives.push(allOf());
    return combined(alternatives.filter(Boolean), "some");
  }

  function allOf() {
    const conditions = [];
    while (!atEnd()) conditions.push(condition());
    return combined(conditions.filter(Boolean), "every");
  }

  function condition() {
    if (atEnd() || take("AND")) return null;
    if (take("NOT")) {
      const unwanted = condition();
      return unwanted && ((target) => !unwanted(target));
    }
    if (!take("(")) return termTest(tokens.shift());
    const inside = anyOf();
    take(")");
    return inside;
  }

  const parts = [anyOf()];
  while (take(")")) parts.push(anyOf());
  const test = combined(parts.filter(Boolean), "every"), label = labelOf(query);
  // An outlet's name or a link needs no quotes when it is all that was typed.
  return test && ((target) => target.labels.includes(label) || test(target));
}
