import { watch } from "/static/api.js";
import { h } from "/static/dom.js";
import { start, VIEWS } from "/static/shell.js";
import { telegram } from "./telegram.js";
import { whatsapp } from "./whatsapp.js";

const POLL_MS = 400;

const demo = {
  id: "demo",
  title: "Demo",
  icon: "phone",
  async draw(_, signal) {
    const devices = [whatsapp, telegram].map((device) => device(() => refresh()));
    const refresh = await watch("/demo/state", signal, (state) => devices.forEach(({ show }) => show(state)), POLL_MS);
    return h("div.stage",
      h("header", h("h1", "Marta’s Bakery"), h("p.lead", "Write as a customer, and answer as Marta. Deskhand is real; the phone and Telegram are stand-ins.")),
      devices.map(({ node }) => node),
    );
  },
};

start([demo, ...VIEWS]);
