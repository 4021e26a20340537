"""Offering to show contacts' voice notes and photos to the model."""

from agent.language import Text
from agent.system.home import Home
from gateway.settings import open_config
from gateway.setup.dialogue import Dialogue

_EXPLANATION = Text("""\
Deskhand can answer voice notes and photos. Your model's provider then gets the transcripts and the photos.
One-time codes are masked in text and transcripts, but a code in a photo cannot be masked.""")


def offer_media(dialogue: Dialogue, home: Home) -> None:
    config = open_config(home)
    was_on = config().whatsapp.understand_media
    dialogue.say(_EXPLANATION)
    is_on = dialogue.confirm("understand_media", Text("Let the model understand them?"), was_on)
    if is_on != was_on:
        config.update({"whatsapp.understand_media": is_on})
    if is_on and not config().transcription.model:
        dialogue.say(Text("Voice notes also need: deskhand config set transcription.model PROVIDER:MODEL"))
