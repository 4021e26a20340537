// Unsent text stays in this browser, so that it survives a reload, a change of view and a restart of Deskhand.

const PREFIX = "deskhand-typed:";

/** Null if nothing has been typed. */
export const typed = (key) => localStorage.getItem(PREFIX + key);

export const typedKeys = (start = "") =>
  Object.keys(localStorage).filter((each) => each.startsWith(PREFIX + start)).map((each) => each.slice(PREFIX.length));

/** Null forgets it. */
export function setTyped(key, text) {
  if (text === null) localStorage.removeItem(PREFIX + key);
  else localStorage.setItem(PREFIX + key, text);
}

export const forgetTyping = () => typedKeys().forEach((key) => setTyped(key, null));

/** Keep what is typed in `box` under `key`. A box that holds `stored`, the text that is saved already, has nothing to keep. */
export function kept(key, box, stored = () => "") {
  box.dataset.typed = key;
  box.value = typed(key) ?? stored();
  box.addEventListener("input", () => setTyped(key, box.value === stored() ? null : box.value));
  box.addEventListener("typed-elsewhere", () => (box.value = typed(key) ?? stored()));
  return box;
}

/** Keep each of a form's `boxes`, by name. What they hold now counts as saved. */
export function keptTogether(key, boxes) {
  const entries = Object.entries(boxes).map(([name, box]) => ({ key: `${key}:${name}`, box, saved: box.value }));
  for (const entry of entries) kept(entry.key, entry.box, () => entry.saved);
  const finish = (settle) => () => entries.forEach((entry) => {
    settle(entry);
    setTyped(entry.key, null);
  });
  return {
    isEdited: () => entries.some(({ box, saved }) => box.value !== saved),
    markSaved: finish((entry) => (entry.saved = entry.box.value)),
    reset: finish((entry) => (entry.box.value = entry.saved)),
  };
}

// Otherwise another tab's older copy would overwrite the text at its next key press.
addEventListener("storage", ({ key }) => {
  for (const box of document.querySelectorAll("[data-typed]")) {
    if (PREFIX + box.dataset.typed === key) box.dispatchEvent(new Event("typed-elsewhere"));
  }
});
