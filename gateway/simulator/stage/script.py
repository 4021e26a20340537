"""What stands in for a model once a visitor can write anything: a few keywords, and else the owner."""

import re

from agent.engine import Request
from agent.engines.scripted import ScriptedAnswer, call
from gateway.simulator import bakery

_REPLIES = {
    r"\b(open|close|hours)": "Marta's assistant here: we're open Tuesday to Sunday, 8:00 to 14:00.",
    r"\b(where|address)": "Marta's assistant here: we're at 12 Mill Lane.",
    r"\bgluten": "Marta's assistant here: gluten-free bread is baked on Fridays.",
    r"\b(sourdough|loaf)": "Marta's assistant here: a sourdough loaf is 4.50 euros.",
}
_TO_OWNER = (
    "This demo runs on a **script**, so I cannot take orders. Start it with `deskhand demo --web --model ID` "
    "to talk to a real model."
)


def improvise(request: Request) -> ScriptedAnswer:
    if request.origin.channel != "whatsapp":
        return _TO_OWNER
    newest = re.findall(r'"(?:[^"\\\n]|\\.)*"', request.messages[-1].text)[-1]
    for thread in bakery.THREADS:
        if thread.texts[-1] in newest:
            return call(thread.tool, **thread.arguments)
    for keywords, reply in _REPLIES.items():
        if re.search(keywords, newest, re.IGNORECASE):
            return call("reply", text=reply)
    return call(
        "ask_owner",
        reason="The demo's script has no answer to this.",
        proposed_answer="Thanks for writing! I'll get back to you today.",
    )
