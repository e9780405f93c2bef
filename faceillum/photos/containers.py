"""A file's metadata replaced, with its compressed picture left bit for bit as it is."""

import re
import struct
import zlib
from collections.abc import Iterator

_EXIF_PREFIX = b"Exif\0\0"
_JPEG_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd8\xff]")  # one that has a length, or the end
_APP0, _APP1, _APP2, _APP14, _APP15, _COMMENT, _END = 0xE0, 0xE1, 0xE2, 0xEE, 0xEF, 0xFE, 0xD9
_WEBP_PICTURE = {b"VP8X", b"ICCP", b"ALPH", b"VP8 ", b"VP8L"}
_WEBP_HAS_EXIF, _WEBP_HAS_XMP = 0x08, 0x04
_PNG_COLOUR_AND_SIZE = {b"iCCP", b"gAMA", b"cHRM", b"sRGB", b"cICP", b"pHYs"}
_PNG_HEADER = 33  # bytes: the signature and IHDR


def bare_jpeg(content: bytes, exif: bytes) -> bytes:
    """The first picture with its colour profile, and this EXIF block for all other metadata.

    Whatever follows that picture goes too: previews, depth and gain maps, a moving photo's video.
    """
    jfif, picture, place = b"", [], 2
    while marker := _JPEG_MARKER.search(content, place):
        start, kind = marker.start(), marker[0][1]
        picture.append(content[place:start])  # compressed data
        if kind == _END:
            break
        place = start + 2 + int.from_bytes(content[start + 2 : start + 4])
        body = content[start + 4 : place]
        if kind == _APP0 and body.startswith(b"JFIF\0"):
            jfif = _segment(kind, body[:12] + b"\0\0")  # the resolution, and no thumbnail
        elif _bears_on_picture(kind, body):
            picture.append(content[start:place])
    else:
        picture.append(content[place:])
    return b"".join([b"\xff\xd8", jfif, exif and _segment(_APP1, exif), *picture, b"\xff\xd9"])


def _bears_on_picture(kind: int, body: bytes) -> bool:
    if kind == _APP2:
        return body.startswith(b"ICC_PROFILE\0")
    if kind == _APP14:
        return body.startswith(b"Adobe")  # says what the channels are
    return kind != _COMMENT and not _APP0 <= kind <= _APP15


def _segment(kind: int, body: bytes) -> bytes:
    return struct.pack(">BBH", 0xFF, kind, len(body) + 2) + body


def webp_chunks(content: bytes) -> Iterator[tuple[bytes, bytes]]:
    start = 12
    while start + 8 <= len(content):
        kind, length = struct.unpack_from("<4sI", content, start)
        yield kind, content[start + 8 : start + 8 + length]
        start += 8 + length + length % 2


def bare_webp(content: bytes, exif: bytes) -> bytes:
    """A still picture with its colour profile, and only this EXIF block."""
    chunks = {kind: body for kind, body in webp_chunks(content) if kind in _WEBP_PICTURE}
    if header := chunks.get(b"VP8X"):  # without one, a file has no metadata
        flags = header[0] & ~(_WEBP_HAS_XMP | _WEBP_HAS_EXIF) | _WEBP_HAS_EXIF * bool(exif)
        chunks[b"VP8X"] = bytes([flags]) + header[1:]
        chunks |= {b"EXIF": exif.removeprefix(_EXIF_PREFIX)} if exif else {}
    whole = b"".join(
        struct.pack("<4sI", kind, len(body)) + body + bytes(len(body) % 2)
        for kind, body in chunks.items()
    )
    return struct.pack("<4sI4s", b"RIFF", len(whole) + 4, b"WEBP") + whole


def png_like(encoded: bytes, original: bytes, exif: bytes) -> bytes:
    """A new PNG with the original's colour chunks, of which encoders take few, and this EXIF."""
    kept, start, kind = b"", _PNG_HEADER, b""
    while kind != b"IDAT":
        length, kind = struct.unpack_from(">I4s", original, start)
        if kind in _PNG_COLOUR_AND_SIZE:
            kept += original[start : start + 12 + length]
        start += 12 + length
    if exif:
        chunk = b"eXIf" + exif.removeprefix(_EXIF_PREFIX)
        kept += struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
    return encoded[:_PNG_HEADER] + kept + encoded[_PNG_HEADER:]
