"""A provider's /audio/transcriptions on loopback."""

from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.test_utils import TestServer as LoopbackServer

# Those that both OpenAI and Groq take.
EXTENSIONS = (".flac", ".mp3", ".mp4", ".mpeg", ".mpga", ".m4a", ".ogg", ".wav", ".webm")


class SpeechServer:
    def __init__(self):
        self.says = "Two loaves, please"
        """The words, a function from the audio to them, or a whole response."""
        self.heard = []
        self.config = {}

    async def handle(self, request):
        form = await request.post()
        if not form["file"].filename.endswith(EXTENSIONS):
            return web.json_response({"error": {"message": "Invalid file format"}}, status=400)
        if ("language" if form["model"] == "gpt-transcribe" else "languages[]") in form:
            return web.json_response({"error": {"message": "Unsupported parameter"}}, status=400)
        with form["file"].file as file:
            audio = file.read()
        self.heard.append({**form, "file": audio})
        if isinstance(self.says, web.Response):
            return self.says
        return web.json_response({"text": self.says(audio) if callable(self.says) else self.says})


@asynccontextmanager
async def speech_server():
    speech, app = SpeechServer(), web.Application()
    app.router.add_post("/v1/audio/transcriptions", speech.handle)
    async with LoopbackServer(app) as server:
        speech.config = {
            "engines.ears.base_url": str(server.make_url("/v1")),
            "transcription.model": "ears:whisper-1",
        }
        yield speech
