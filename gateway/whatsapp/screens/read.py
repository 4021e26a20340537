"""From a hierarchy dump to the screen that it shows, by ids and structure."""

from typing import get_args

from gateway.phone.dump import SYSTEM_PACKAGES, Names, Node, Part, TrueTexts, all_of, read_windows
from gateway.whatsapp.screens.conversation import read_conversation
from gateway.whatsapp.screens.home import read_home, read_search
from gateway.whatsapp.screens.ids import DEFAULT_IDS, PACKAGES, Ids
from gateway.whatsapp.screens.model import Blocker, BlockerReason, Dialog, Lock, Other, Screen, TextNode


def read_screen(
    xml: str, ids: Ids = DEFAULT_IDS, *, package: str | None = None, true_texts: TrueTexts | None = None
) -> Screen:
    """Raises UnreadableDump.

    `package` narrows the reading to one of the two apps. `true_texts` gives, for a full resource id, the
    texts of all its instances as the phone holds them, to put back the emoji that the dump turned to dots.
    """
    windows = read_windows(xml, true_texts or {})
    system = all_of([window for window in windows if window.package in SYSTEM_PACKAGES])
    if marker := system.find((*ids.lock, *ids.pin_entry)):
        return Lock(package=marker.package, texts=(), pin_entry=system.bounds(ids.pin_entry))
    if marker := system.find(ids.shade):
        return Other(package=marker.package, texts=(), what="shade")
    wanted = (package,) if package else PACKAGES
    ours = [window for window in windows if window.package in wanted]
    for window in windows:
        # Android's own prompts lie over WhatsApp; a dialog of the app beside it does not.
        if window in ours or window.package == "android" or window.package.endswith("permissioncontroller"):
            part = window.part()
            if part.has(ids.dialog) and not part.has(ids.disappearing_notice):
                return _dialog(part, ids, window.package)
    if not ours:
        if any(node.id.startswith("keyguard_") and node.id not in ids.not_lock for node in system.nodes):
            return Lock(package=system.nodes[0].package, texts=(), pin_entry=None)
        largest = max(windows, key=lambda window: window.bounds.width * window.bounds.height)
        return Other(package=largest.package, texts=(), what="foreign")
    return _read_app([window for window in ours if window.package == ours[0].package], ids)


def shows_banner(xml: str, ids: Ids) -> bool:
    """Whether a notification is on screen. Over an app, it is a heads-up banner. Raises UnreadableDump."""
    if not any(name in xml for name in ids.heads_up):
        return False
    windows = read_windows(xml, {})
    return all_of(window for window in windows if window.package in SYSTEM_PACKAGES).has(ids.heads_up)


def dotted_nodes(screen: Screen) -> list[TextNode]:
    """The texts that may have lost emoji."""
    return [node for node in screen.texts if ".." in node.text]


def _read_app(windows: list[Node], ids: Ids) -> Screen:
    app, package = all_of(windows), windows[0].package
    texts = _texts(app)
    for reason in get_args(BlockerReason):
        if marker := app.find(getattr(ids, reason)):
            dismiss = app.bounds(ids.harmless_button)
            return Blocker(package=package, texts=texts, reason=reason, marker=marker.id, dismiss=dismiss)
    if any(_is_menu(window.part(), ids) for window in windows):
        return Other(package=package, texts=texts, what="menu")
    if app.has(ids.picker) and not app.has(ids.row_title, ids.title, ids.chats_page, ids.search_results):
        return Other(package=package, texts=texts, what="picker")
    return (
        read_conversation(app, ids, package, texts)
        or read_search(app, ids, package, texts)
        or read_home(app, ids, package, texts)
        or Other(package=package, texts=texts, what="unrecognised")
    )


def _dialog(part: Part, ids: Ids, package: str) -> Dialog:
    """One with a layout of its own has ids of its own, such as non_wa_invite_dialog_title."""
    worded = [node for node in part.nodes if node.text]

    def text_of(names: Names, ending: str) -> str | None:
        return part.text(names) or next((node.text for node in worded if node.id.endswith(ending)), None)

    buttons = [node for node in worded if node.id in ids.dialog_button or node.widget.endswith("Button")]
    return Dialog(
        package=package,
        texts=_texts(part),
        title=text_of(ids.dialog_title, "_title"),
        message=text_of(ids.dialog_message, "_message"),
        buttons={button.id or button.text: button.text for button in buttons},
    )


def _is_menu(window: Part, ids: Ids) -> bool:
    shown = [node for node in window.nodes if node.text]
    listed = any(node.widget == "ListView" and not node.id for node in window.nodes)
    return listed and bool(shown) and all(node.id in ids.menu_item for node in shown)


def _texts(part: Part) -> tuple[TextNode, ...]:
    return tuple(
        TextNode(node.resource_id, node.instance, node.text, node.bounds)
        for node in part.nodes
        if node.text and node.resource_id
    )
