// A double click counts as one click, on every page. By its second click, another button may be under the pointer:
// Stop in the place of Send, or the next row's Turn off.

addEventListener("click", (event) => {
  if (event.detail < 2 || !event.target.closest("button, a")) return;
  event.preventDefault();
  event.stopPropagation();
}, { capture: true });
