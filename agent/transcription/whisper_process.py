"""A program: given a model, a language and audio on standard input, it prints one line of JSON."""

import io
import json
import sys


def _listen(name: str, language: str, audio: bytes) -> dict[str, str]:
    from faster_whisper import WhisperModel, decode_audio

    try:
        samples = decode_audio(io.BytesIO(audio))
    except Exception:
        return {"error": "That is not audio that faster-whisper can read"}
    try:
        try:
            model = WhisperModel(name, device="cpu", compute_type="int8", local_files_only=True)
        except (OSError, RuntimeError):
            model = WhisperModel(name, device="cpu", compute_type="int8")
    except Exception as error:
        cause = type(error).__name__
        return {"error": f"faster-whisper could not load {name!r} ({cause}): check transcription.model"}
    # Without the filter, Whisper makes up words for silence.
    segments, _ = model.transcribe(samples, language=language or None, vad_filter=True)
    return {"words": "".join(segment.text for segment in segments)}


if __name__ == "__main__":
    print(f"\n{json.dumps(_listen(sys.argv[1], sys.argv[2], sys.stdin.buffer.read()))}")
