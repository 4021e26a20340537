"""The `transcription` section of config.json."""

from agent.config.models import ModelName
from agent.config.section import Section


class TranscriptionSettings(Section):
    model: ModelName = ""
    """What writes out voice notes, such as groq:whisper-large-v3 or faster-whisper:small. Empty means off."""
