export const MODES = {
  auto: ["Automatic", "Routine messages are answered. The rest wait here."],
  draft: ["Drafts only", "Nothing is sent until you press Send."],
  watch: ["Watch only", "No chat is opened. Notifications are relayed."],
  never: ["Never open", "This chat is not opened or reported."],
};
