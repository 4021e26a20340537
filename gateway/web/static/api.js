// Every request sends both parts of the session: the cookie, and a proof that only this origin has.

import { t } from "./language.js";
import { forgetTyping } from "./typing.js";

const PROOF = "deskhand-proof";
const POLL_MS = 2500;

export const connection = new EventTarget();
export const hasSession = () => localStorage.getItem(PROOF) !== null;

async function request(method, path, body) {
  const proof = localStorage.getItem(PROOF);
  const headers = { "X-CSRF-Token": proof ?? "" };
  let response;
  try {
    response = await fetch(path, { method, headers, body: body instanceof Blob ? body : body && JSON.stringify(body), cache: "no-store" });
  } catch {
    connection.dispatchEvent(new Event("lost"));
    throw new Error(t("Deskhand cannot be reached."));
  }
  connection.dispatchEvent(new Event("found"));
  if (response.ok) return response;
  // Another tab may have signed in again meanwhile.
  if (response.status === 401 && path !== "/console/session" && proof === localStorage.getItem(PROOF)) forgetSession();
  const failure = await response.json().catch(() => ({ error: t("The server answered {status}.", { status: response.status }) }));
  throw new Error(failure.error);
}

function forgetSession() {
  localStorage.removeItem(PROOF);
  connection.dispatchEvent(new Event("signed-out"));
}

export const call = async (method, path, body) => (await request(method, path, body)).json();
export const get = (path) => call("GET", path);
export const download = async (path) => (await request("GET", path)).blob();

export async function signIn(secret) {
  localStorage.setItem(PROOF, (await call("POST", "/console/session", { secret })).proof);
}

export async function signOut() {
  await call("DELETE", "/console/session");
  forgetTyping();
  forgetSession();
}

export async function* frames(path, body) {
  const reader = (await request("POST", path, body)).body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const lines = chunk.value.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop();
    for (const line of lines) yield JSON.parse(line);
  }
}

/**
 * Show what a route says (or a function that asks several), and again whenever that changes, until `signal` aborts. Returns a function that refreshes at once.
 * It polls, because a browser has six connections to a host for all of its tabs, and a stream keeps one.
 */
export async function watch(path, signal, show, every = POLL_MS) {
  let shown, asked = 0, answered = 0;
  async function refresh() {
    const number = ++asked;
    const data = await (typeof path === "string" ? get(path) : path());
    if (number < answered || signal.aborted) return;
    answered = number;
    const text = JSON.stringify(data);
    if (text === shown) return;
    await show(data);
    shown = text;
  }
  await refresh();
  (async () => {
    for (;;) {
      await new Promise((resolve) => setTimeout(resolve, every));
      if (signal.aborted) return;
      // The banner shows that the connection is lost, and the next poll may work.
      if (!document.hidden) await refresh().catch(() => {});
    }
  })();
  return refresh;
}
