from hypothesis import given
from hypothesis import strategies as st

from agent.engine import Origin, Request
from agent.engines.chat_completions import media_after_results
from agent.engines.history import converted, portable
from agent.messages import AssistantMessage, AttachedFile, Replay, ToolCall, ToolResult, UserMessage

ids = st.sampled_from(["a", "b", "not.taken.by.all"])
calls = st.builds(ToolCall, ids, st.just("look"), st.sampled_from(["{}", "", "{broken"]))
replays = st.sampled_from([None, Replay("ours", {}), Replay("theirs", {})])
files = st.sampled_from([(), (AttachedFile("photo.png", "image/png"),)])
messages = st.one_of(
    st.builds(UserMessage, st.just("Go on")),
    st.builds(AssistantMessage, st.just(""), st.lists(calls, max_size=2).map(tuple), replays),
    st.builds(ToolResult, ids, st.just("look"), st.just("seen"), attachments=files),
)
# Each step drops so many of the oldest messages, as after an overflow, and adds some.
steps = st.lists(st.tuples(st.sampled_from([0, 0, 0, 2]), st.lists(messages, max_size=4)), max_size=6)


@given(steps)
def test_a_history_converted_step_by_step_is_the_same_as_one_converted_whole(steps):
    history, scratch = [], {}
    for dropped, added in steps:
        history = history[dropped:] + added
        whole = Request(Origin("api", True), "", history)
        step = Request(Origin("api", True), "", history, scratch=scratch)
        assert portable(step, "ours") == portable(whole, "ours")
        assert converted(step, "chat", media_after_results) == media_after_results(history)


def test_only_the_new_step_is_converted():
    history, scratch, shown = [UserMessage("Look")], {}, []
    for _ in range(3):
        converted(
            Request(Origin("api", True), "", history, scratch=scratch),
            "",
            lambda new: shown.append(new) or [],
        )
        history = [
            *history,
            AssistantMessage("", (ToolCall("a", "look", "{}"),)),
            ToolResult("a", "look", "seen"),
        ]
    assert list(map(len, shown)) == [1, 2, 2]
