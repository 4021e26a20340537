"""Every resource id that the readers know, by role. An id is the part after ":id/"."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace

from agent.system.errors import DeskhandError
from gateway.phone.dump import PIN_IDS, Names, short_id

PACKAGES = ("com.whatsapp", "com.whatsapp.w4b")


@dataclass(frozen=True)
class Ids:
    # The home screen
    list: Names = ("list", "result_list")
    header: Names = ("header",)
    bottom_tabs: Names = ("bottom_nav_container", "bottom_nav")
    tab_label: Names = ("navigation_bar_item_large_label_view", "navigation_bar_item_small_label_view", "tab")
    tab_badge: Names = ("badge",)
    chats_page: Names = ("conversation_container", "conversations_coordinator_layout")
    other_page: Names = ("calls_recyclerView", "call_row_container", "updates_list")
    no_chats: Names = ("conversations_empty_nux_container", "conversations_empty_no_contacts")
    list_footer: Names = ("e2ee_main_text", "conversations_row_tip_tv")
    banner: Names = ("banner_description",)
    search_bar: Names = ("search_bar_inner_layout", "my_search_bar", "menuitem_search")
    archive: Names = ("archived_row",)
    archive_count: Names = ("archive_row_counter",)
    filters: Names = ("conversations_swipe_to_reveal_filter_recycler_view",)

    # A chat's row, in the list or among search results
    row: Names = ("contact_row_container",)
    row_title: Names = ("conversations_row_contact_name",)
    row_time: Names = ("conversations_row_date",)
    row_preview: Names = ("single_msg_tv",)
    row_sender: Names = ("msg_from_tv",)
    row_badge: Names = ("conversations_row_message_count", "conversations_row_unread_indicator")
    row_tick: Names = ("status_indicator",)
    row_muted: Names = ("mute_indicator",)
    row_pinned: Names = ("pin_indicator",)
    row_archived: Names = ("archived_indicator",)
    row_second_line: Names = ("bottom_row", "message_type_indicator", "media_indicator")

    # Search
    search_input: Names = ("search_input", "search_src_text")
    search_results: Names = ("result_list", "search_fragment")
    search_section: Names = ("title",)
    toolbar: Names = ("toolbar",)

    # A conversation
    title: Names = ("conversation_contact_name",)
    subtitle: Names = ("conversation_contact_status",)
    back: Names = ("whatsapp_toolbar_home", "back")
    compose_box: Names = ("entry",)
    send_button: Names = ("send",)
    voice_button: Names = ("voice_note_btn",)
    read_only: Names = ("read_only_chat_info",)
    scroll_to_bottom: Names = ("scroll_bottom",)
    unread_divider: Names = ("unread_divider_tv",)
    date_divider: Names = ("conversation_row_date_divider",)
    notice: Names = ("info",)
    group_card: Names = ("contextCardLayout",)
    unknown_sender: Names = ("block_btn_fmx", "add_btn_fmx", "block_btn", "add_btn", "not_spam_btn")

    # A bubble
    bubble: Names = ("main_layout",)
    text_bubble: Names = ("conversation_text_row",)
    message_text: Names = ("message_text",)
    caption: Names = ("caption",)
    time: Names = ("date",)
    tick: Names = ("status",)
    sender: Names = ("name_in_group_tv",)
    sender_photo: Names = ("group_profile_pic",)
    quote: Names = ("quoted_message_holder", "bubble_quoted_message_frame", "quoted_message_frame")
    quote_sender: Names = ("quoted_title",)
    quote_text: Names = ("quoted_text",)
    link_preview: Names = ("web_page_preview_holder", "link_preview_frame")
    reactions: Names = ("reactions_bubble_layout",)
    forward_button: Names = ("action_button", "forward")
    forwarded: Names = ("conversation_row_top_text_attribute",)
    edited: Names = ("edit_label",)
    deleted_icon: Names = ("icon",)
    duration: Names = ("description", "duration")
    filename: Names = ("title",)
    label: Names = ("poll_name", "call_log_title", "place_name", "vcard_text")
    details: Names = ("poll_option_name", "place_address")

    # What a bubble holds
    view_once: Names = ("view_once_media_container_large", "view_once_media_container_small")
    call: Names = ("call_log_title", "call_log_subtitle")
    voice: Names = (
        "audio_seekbar",
        "conversation_row_audio_player_view",
        "conversation_row_voice_note",
        "conversation_row_voice_note_profile_avatar",
        "conversation_row_audio",
    )
    sticker: Names = ("sticker_root", "sticker_image", "conversation_row_sticker")
    poll: Names = ("poll_name", "poll_type_text", "poll_option_name", "poll_option_vote_count")
    location: Names = ("place_name", "place_address", "thumb_button")
    contact: Names = ("vcard_text", "msg_contact_btn", "action_contact_btn")
    document: Names = ("file_type", "conversation_row_document")
    video: Names = ("conversation_row_video",)
    image: Names = ("image", "conversation_row_image")
    # A video's cover in older versions, but also a link's picture.
    cover: Names = ("thumb",)

    # The preview of a shared file, which also has a caption and a Send button
    recipients: Names = ("recipients_scroller",)
    recipient_chips: Names = ("recipient_chips",)

    # Screens that stand in the way
    dialog: Names = ("parentPanel", "alertTitle", "buttonPanel", "design_bottom_sheet", "grant_dialog")
    dialog_title: Names = ("alertTitle", "title")
    dialog_message: Names = ("message", "permission_message")
    dialog_button: Names = ("button1", "button2", "button3")
    dialog_ok: Names = ("button1",)
    update_required: Names = ("software_too_old_title", "software_too_old")
    not_registered: Names = (
        "eula_accept",
        "verify_sms_code_input",
        "registration_phone",
        "registration_name",
    )
    backup_setup: Names = ("gdrive_new_user_setup_btn", "gdrive_new_user_setup_not_now_btn")
    age_check: Names = ("consent_dob_title",)
    app_lock: Names = ("fingerprint_view",)
    disappearing_notice: Names = ("ephemeral_nux_ok",)
    harmless_button: Names = ("gdrive_new_user_setup_not_now_btn", "ephemeral_nux_ok")
    picker: Names = ("contactpicker_row_name", "contact_picker_layout")
    menu_item: Names = ("title",)

    # Android's own screens. Any other keyguard_ id means a lock too, unless an unlocked phone also has it.
    lock: Names = (
        "keyguard_status_view",
        "keyguard_header",
        "keyguard_bottom_area",
        "keyguard_bottom_shortcut_area",
        "keyguard_indication_area",
        "keyguard_indication_text",
        "keyguard_clock_container",
        "keyguard_host_view",
        "keyguard_security_container",
        "keyguard_pin_view",
        "keyguard_password_view",
        "keyguard_pattern_view",
        "lockPatternView",
        "lock_icon",
        "lock_icon_view",
        "device_entry_icon_view",
    )
    not_lock: Names = ("keyguard_long_press", "keyguard_message_area_container", "keyguard_root_view")
    pin_entry: Names = PIN_IDS
    shade: Names = ("quick_qs_panel", "quick_settings_panel")
    heads_up: Names = ("expandableNotificationRow", "status_bar_latest_event_content")

    # Not ids: a waiting message's clock differs from a tick only in its description.
    pending_words: Names = (
        *("pending", "sending", "pendiente", "enviando", "pendente", "ausstehend", "en attente"),
        *("in attesa", "in sospeso", "in behandeling", "in afwachting", "oczekuje", "oczekująca"),
        *("beklemede", "bekliyor", "tertunda", "menunggu", "ожидание", "в ожидании", "очікує"),
        *("معلقة", "قيد الانتظار", "בהמתנה", "लंबित", "保留中", "待处理", "대기 중"),
    )


DEFAULT_IDS = Ids()


def with_overrides(overrides: Mapping[str, object]) -> Ids:
    """The table with an owner's ids tried first. Each role takes one id or a list, short or in full."""
    roles = [field.name for field in fields(Ids)]
    changed: dict[str, Names] = {}
    for role, value in overrides.items():
        if role not in roles:
            raise DeskhandError(f"{role!r} is not a part of a screen: use one of {', '.join(roles)}")
        names = value if isinstance(value, list) else [value]
        if not all(isinstance(name, str) and short_id(name) for name in names):
            raise DeskhandError(f"{role} must be a resource id or a list of them")
        changed[role] = (*(short_id(str(name)) for name in names), *getattr(DEFAULT_IDS, role))
    return replace(DEFAULT_IDS, **changed)
