"""The zip file in which Word, Excel and PowerPoint keep a document's parts."""

from collections.abc import Mapping
from io import BytesIO
from zipfile import ZipFile

from lxml import etree

from collab_cli.documents.limits import Unreadable, check_size

# A document with a password is kept in the older container, not in a zip.
_OLD_CONTAINER = b"\xd0\xcf\x11\xe0"
_XML = (".xml", ".rels")


def unpack(data: bytes, limit: int) -> dict[str, bytes]:
    """Each part by its name. Pictures and all else that is not XML are given as empty."""
    if data.startswith(_OLD_CONTAINER):
        raise Unreadable("encrypted, or in Office's old format; save it again without a password")
    with ZipFile(BytesIO(data)) as archive:
        sizes = {part.filename: part.file_size for part in archive.infolist()}
        markup = [name for name in sizes if name.lower().endswith(_XML)]
        check_size(sum(sizes[name] for name in markup), limit, "its unpacked XML")
        parts = dict.fromkeys(sizes, b"")
        for name in markup:
            with archive.open(name) as part:
                # A part that understates its size fails its checksum before more than that is unpacked.
                parts[name] = part.read(sizes[name] + 1)
        return parts


def pack(parts: Mapping[str, bytes]) -> BytesIO:
    file = BytesIO()
    with ZipFile(file, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return file


def parse(xml: bytes) -> etree._Element:
    return etree.fromstring(xml, etree.XMLParser(resolve_entities=False, remove_comments=True))
