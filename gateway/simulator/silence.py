"""The audio of a voice note that was given none."""

import struct


def silent_voice_note(seconds: int) -> bytes:
    """A playable Ogg Opus file of that length (RFC 7845)."""
    rate, silent_20_ms = 48_000, b"\xf8\xff\xfe"
    pages = [
        _ogg_page(0, 2, 0, [b"OpusHead" + struct.pack("<BBHIhB", 1, 1, 0, rate, 0, 0)]),
        _ogg_page(1, 0, 0, [b"OpusTags" + bytes(8)]),
    ]
    for second in range(1, seconds + 1):
        pages.append(_ogg_page(second + 1, 4 if second == seconds else 0, second * rate, [silent_20_ms] * 50))
    return b"".join(pages)


def _ogg_page(number: int, flags: int, samples: int, packets: list[bytes]) -> bytes:
    head = b"OggS" + struct.pack("<BBqII", 0, flags, samples, 1, number)
    body = bytes([len(packets), *map(len, packets)]) + b"".join(packets)
    checksum = 0
    for byte in head + bytes(4) + body:
        checksum ^= byte << 24
        for _ in range(8):
            checksum = checksum << 1 ^ (0x1_04C1_1DB7 if checksum >> 31 else 0)
    return head + struct.pack("<I", checksum) + body
