// Signing in, the navigation, and showing the view that the address names.

import { connection, hasSession, signIn, signOut, watch } from "./api.js";
import { backgroundApprovals, showApprovals } from "./approvals.js";
import { fill, h } from "./dom.js";
import { language, t } from "./language.js";
import { overview } from "./overview.js";
import { button, empty, toasts } from "./parts.js";
import { avatar, icon } from "./pictures.js";
import { chat } from "./views/chat.js";
import { health } from "./views/health.js";
import { inbox } from "./views/inbox.js";
import { settings } from "./views/settings.js";
import { shop } from "./views/shop.js";
import { usage } from "./views/usage.js";
import { work } from "./views/work.js";

/** Each is {id, title, icon, draw(parts of the address, a signal that aborts on leaving)}.
 * If what it draws has follow(parts), an address within the view goes there, and the view is not drawn again. */
export const VIEWS = [inbox, shop, chat, work, usage, health, settings];

const SIGN_IN = "#sign-in=";

export async function start(views) {
  addEventListener("hashchange", () => location.hash.startsWith(SIGN_IN) && location.reload());
  connection.addEventListener("signed-out", () => location.reload());
  try {
    if (location.hash.startsWith(SIGN_IN)) {
      const secret = location.hash.slice(SIGN_IN.length);
      history.replaceState(null, "", location.pathname);
      await signIn(secret).catch((error) => {
        if (!hasSession()) throw error;
      });
    }
    await (hasSession() ? open(views) : showSignIn());
  } catch (error) {
    showSignIn(error.message);
  }
}

function showSignIn(problem) {
  fill(document.body, h("main.sign-in",
    avatar("pebble"),
    h("h1", t("Sign in to Deskhand")),
    problem && h("p.notice.bad", { role: "alert" }, problem),
    h("p", t("Run this where Deskhand runs, and open the link that it prints.")),
    h("pre", "deskhand web"),
  ));
}

async function open(views) {
  const brand = h("div.brand");
  const waiting = h("span.count");
  const main = h("main", { tabindex: -1 });
  const offline = h("p.offline", { role: "alert", hidden: true }, t("Deskhand cannot be reached. Trying again…"));
  const links = views.map((view) =>
    h("a", { href: `#/${view.id}` }, icon(view.icon), h("span", view.title), view === inbox && waiting));
  const appIcon = document.head.appendChild(h("link", { rel: "apple-touch-icon" }));
  let current = views[0];
  let follow;
  let visit = new AbortController();

  function setTitle() {
    document.title = `${overview.waiting ? `(${overview.waiting}) ` : ""}${current.title} · ${overview.name}`;
  }

  async function navigate() {
    const [id, ...encoded] = location.hash.slice(2).split("/");
    const parts = encoded.filter(Boolean).map(decodeURIComponent);
    const wanted = views.find((view) => view.id === id) ?? views[0];
    if (wanted === current && follow) return follow(parts);
    visit.abort();
    const { signal } = (visit = new AbortController());
    [current, follow] = [wanted, null];
    links.forEach((link, place) => (link.ariaCurrent = views[place] === current ? "page" : null));
    setTitle();
    let drawn;
    try {
      drawn = await current.draw(parts, signal);
    } catch (error) {
      drawn = h("div.page", empty("close", t("This could not be shown"), error.message), button(t("Try again"), navigate));
    }
    if (signal.aborted) return;
    follow = drawn.follow;
    fill(main, drawn).scrollTop = 0;
    for (const log of main.querySelectorAll(".log")) log.scrollTop = log.scrollHeight;
    const start = matchMedia("(pointer: fine)").matches && main.querySelector("[autofocus]");
    if (start) start.focus();
    else if (!main.contains(document.activeElement)) main.focus({ preventScroll: true });
  }

  connection.addEventListener("lost", () => (offline.hidden = false));
  connection.addEventListener("found", () => (offline.hidden = true));
  overview.refresh = await watch("/console/overview", new AbortController().signal, (latest) => {
    Object.assign(overview, latest);
    // Elsewhere it waits for the next change of view, because a reload stops a running turn.
    if (latest.language !== language && current === settings) location.reload();
    showApprovals(latest.approvals);
    appIcon.href = `/static/icons/${latest.icon}.png`;
    fill(brand, avatar(latest.icon), h("bdi", latest.name));
    fill(waiting, latest.waiting && [String(latest.waiting), h("span.unseen", ` ${t("waiting")}`)]);
    setTitle();
  });
  const leave = button([icon("out"), t("Sign out")], signOut, "quiet");
  fill(document.body, h("div.shell", h("aside.rail", brand, h("nav", { "aria-label": t("Main menu") }, links), leave), main), backgroundApprovals, offline, toasts);
  addEventListener("hashchange", () => (overview.language === language ? navigate() : location.reload()));
  await navigate();
}
