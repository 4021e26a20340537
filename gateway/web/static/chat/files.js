import { download } from "../api.js";
import { h } from "../dom.js";
import { t } from "../language.js";
import { button } from "../parts.js";
import { icon } from "../pictures.js";

const PLAYERS = [
  ["img", /\.(png|jpe?g|gif|webp|bmp|avif)$/i],
  ["video", /\.(mp4|m4v|mov|webm)$/i],
  ["audio", /\.(mp3|m4a|aac|ogg|opus|wav|flac)$/i],
];

/** A script fetches the file, because a plain link cannot send the session's proof. It gets no media type, so it never opens as one of our pages. */
const addressOf = async (url) => URL.createObjectURL(new Blob([await download(url)], { type: "application/octet-stream" }));

export function sharedFile({ url, name, caption }) {
  const [tag] = PLAYERS.find(([, ending]) => ending.test(name)) ?? [];
  let address;
  const save = async () => h("a", { href: (address ??= await addressOf(url)), download: name }).click();
  const figure = h("figure.file", h("figcaption.row", h("span.grow", caption || name), button([icon("down"), t("Download")], save)));
  if (tag) {
    addressOf(url).then(
      (src) => figure.prepend(h(tag, { src: (address = src), ...(tag === "img" ? { alt: caption || name } : { controls: true }) })),
      (error) => figure.prepend(h("p.muted", error.message)),
    );
  }
  return figure;
}
