// The console's sentences come from the same catalogues as all others. They are fetched before any view loads.

const served = await fetch("/console/language", { cache: "no-store" }).then((response) => response.json()).catch(() => ({}));
const sentences = new Map(Object.entries(served.sentences ?? {}));

export const language = served.language ?? "en";
/** For dates and numbers: the browser's region, such as en-GB, when it is of that language. */
export const locale = navigator.languages.find((each) => each.split("-")[0] === language) ?? language;

document.documentElement.lang = language;

/** Translate a sentence and fill in each {name}. `english` must be one double-quoted literal, or no catalogue will have it. */
export function t(english, values = {}) {
  return (sentences.get(english) ?? english).replace(/\{(\w+)\}/g, (_, name) => values[name]);
}
