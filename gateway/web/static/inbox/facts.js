import { call, get } from "../api.js";
import { h } from "../dom.js";
import { field, form, submit, toast } from "../parts.js";

const EXAMPLE = "We are open Tuesday to Sunday, 8:00 to 14:00.\nOur address is 12 Mill Lane.";

export async function facts() {
  let was = (await get("/api/whatsapp/facts")).text;
  const box = h("textarea.tall", { rows: 12, placeholder: EXAMPLE, value: was });
  const save = async () => {
    was = (await call("PUT", "/api/whatsapp/facts", { text: box.value, was })).text;
    toast("Saved");
  };
  return h("div.panel.padded", form(save,
    field("What the assistant may tell anyone", box, "An automatic reply may hold a figure, a link or an email address only if it is written here."),
    h("div.row", submit("Save")),
  ));
}
