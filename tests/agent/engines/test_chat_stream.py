from agent.engines.chat_completions import ChatStream


def assembled(*deltas):
    stream = ChatStream([].append)
    for delta in deltas:
        stream.add({"choices": [{"delta": delta}]})
    return stream.choice["message"]


def test_geminis_calls_come_with_no_index_and_a_late_signature():
    signature = {"google": {"thought_signature": "s"}}
    pieces = [
        {"id": "a", "function": {"name": "f", "arguments": '{"x":'}},
        {"function": {"arguments": "1}"}},
        {"extra_content": signature},
        {"id": "", "function": {"name": "f", "arguments": "{}"}},
    ]

    assert assembled(*({"tool_calls": [piece]} for piece in pieces))["tool_calls"] == [
        {"id": "a", "function": {"name": "f", "arguments": '{"x":1}'}, "extra_content": signature},
        {"function": {"name": "f", "arguments": "{}"}},
    ]


def test_calls_that_share_an_index_stay_apart():
    pieces = [{"index": 0, "id": name, "function": {"name": "f", "arguments": "{}"}} for name in "ab"]
    assert [call["id"] for call in assembled({"tool_calls": pieces})["tool_calls"]] == ["a", "b"]


def test_openrouters_reasoning_is_joined_with_its_signature():
    head = {"type": "reasoning.text", "index": 0}
    pieces = [head | {"text": "Hm"}, head | {"text": "m."}, head | {"signature": "s"}]

    message = assembled(*({"reasoning_details": [piece]} for piece in pieces))

    assert message["reasoning_details"] == [head | {"text": "Hmm.", "signature": "s"}]
