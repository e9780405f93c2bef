"""A photograph's date, author and copyright: the only metadata that its copies keep."""

import contextlib
import io
import re
from typing import Any
from xml.etree import ElementTree

from PIL import Image, IptcImagePlugin
from PIL.ExifTags import IFD
from PIL.ExifTags import Base as Tag

from ..data.images import ImageFile, pillow_image

Credits = dict[int, bytes]  # text, by EXIF tag

MAIN_TAGS = (Tag.DateTime, Tag.Artist, Tag.Copyright)
_TIME_TAGS = (
    *(Tag.DateTimeOriginal, Tag.OffsetTimeOriginal, Tag.SubsecTimeOriginal),
    *(Tag.DateTimeDigitized, Tag.OffsetTimeDigitized, Tag.OffsetTime),
)
_XMP = {
    "{http://purl.org/dc/elements/1.1/}creator": Tag.Artist,
    "{http://purl.org/dc/elements/1.1/}rights": Tag.Copyright,
    "{http://ns.adobe.com/xap/1.0/}CreateDate": Tag.DateTimeDigitized,
    "{http://ns.adobe.com/photoshop/1.0/}DateCreated": Tag.DateTimeOriginal,
    "{http://ns.adobe.com/exif/1.0/}DateTimeOriginal": Tag.DateTimeOriginal,
}
_IPTC = {(2, 80): Tag.Artist, (2, 116): Tag.Copyright}
_PNG = {"Author": Tag.Artist, "Copyright": Tag.Copyright, "Creation Time": Tag.DateTimeOriginal}
_DATE = re.compile(r"(\d{4})[-:]?(\d\d)[-:]?(\d\d)(?:[T ](\d\d):?(\d\d):?(\d\d)?)?")
_INCH = 2
_LONGEST = 8000  # bytes of one text: all must fit in a JPEG's segment


def read_credits(file: ImageFile) -> Credits:
    """From EXIF, or else from where editors also put them: XMP, IPTC, or a PNG's text."""
    credits: Credits = {}
    for read in (_from_png_text, _from_iptc, _from_xmp, _from_exif):
        with contextlib.suppress(Exception):  # flawed metadata should not cost a sound picture
            found = {tag: text.strip(b"\0 ")[:_LONGEST] for tag, text in read(file).items()}
            credits |= {tag: text for tag, text in found.items() if text}
    return credits


def as_exif(credits: Credits, orientation: object = None, dpi: Any = None) -> bytes:
    """An EXIF block of these alone; empty if there are none."""
    exif = Image.Exif()
    exif.update({tag: text for tag, text in credits.items() if tag in MAIN_TAGS})
    if times := {tag: text for tag, text in credits.items() if tag in _TIME_TAGS}:
        exif[IFD.Exif] = {tag: text.decode("latin-1") for tag, text in times.items()}
    if orientation in range(2, 9):
        exif[Tag.Orientation] = orientation
    if dpi:
        exif.update({Tag.XResolution: dpi[0], Tag.YResolution: dpi[1], Tag.ResolutionUnit: _INCH})
    return exif.tobytes() if exif else b""


def _from_exif(file: ImageFile) -> Credits:
    if file.format == "TIFF":
        exif = Image.Exif()
        exif.load_from_fp(io.BytesIO(file.content))
    else:
        exif = pillow_image(io.BytesIO(file.content)).getexif()
    values = {tag: exif.get(tag) for tag in MAIN_TAGS}
    values |= {tag: exif.get_ifd(IFD.Exif).get(tag) for tag in _TIME_TAGS}
    # Pillow reads any text as Latin-1, so this gives back the file's own bytes.
    return {tag: text.encode("latin-1") for tag, text in values.items() if isinstance(text, str)}


def _from_xmp(file: ImageFile) -> Credits:
    texts: dict[Tag, str] = {}
    for element in ElementTree.fromstring(file.info.get("xmp", b"<none/>").strip(b"\0 ")).iter():
        texts |= {_XMP[name]: text for name, text in element.items() if name in _XMP}
        if element.tag in _XMP:
            texts[_XMP[element.tag]] = "; ".join(filter(None, map(str.strip, element.itertext())))
    return _encoded(texts)


def _from_iptc(file: ImageFile) -> Credits:
    records: Any = IptcImagePlugin.getiptcinfo(pillow_image(io.BytesIO(file.content))) or {}
    texts = {tag: records.get(key, b"") for key, tag in _IPTC.items()}
    credits = {tag: b"; ".join(one) if isinstance(one, list) else one for tag, one in texts.items()}
    moment = b" ".join(records.get(key, b"") for key in ((2, 55), (2, 60)))
    return credits | _encoded({Tag.DateTimeOriginal: moment.decode()})


def _from_png_text(file: ImageFile) -> Credits:
    return _encoded({tag: file.info[key] for key, tag in _PNG.items() if key in file.info})


def _encoded(texts: dict[Any, str]) -> Credits:
    """In UTF-8, with dates in EXIF's form."""
    credits = {}
    for tag, text in texts.items():
        if tag in MAIN_TAGS:
            credits[tag] = text.encode()
        elif date := _DATE.match(text):
            credits[tag] = "{}:{}:{} {}:{}:{}".format(*date.groups("00")).encode()
    return credits
