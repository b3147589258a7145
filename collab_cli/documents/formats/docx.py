"""A Word document, read as the HTML that mammoth makes of it."""

from dataclasses import replace
from io import BytesIO
from zipfile import BadZipFile, ZipFile

import mammoth

from collab_cli.documents.formats.html import read_markup
from collab_cli.documents.limits import MAX_FILE_BYTES, MAX_MARKUP_BYTES, Unreadable, check_size
from collab_cli.documents.splitting import Text

# Word keeps a document with a password in its older container, not in a zip.
_OLD_CONTAINER = b"\xd0\xcf\x11\xe0"
_STYLES = "p[style-name='Title'] => h1:fresh"


def read_docx(data: bytes, name: str) -> Text:
    if data.startswith(_OLD_CONTAINER):
        raise Unreadable("encrypted, or in Word's old format; save it as docx without a password")
    try:
        _check_unpacked_size(data)
        converted = mammoth.convert_to_html(
            BytesIO(data), style_map=_STYLES, convert_image=lambda _: [], include_embedded_style_map=False
        )
    except Unreadable:
        raise
    except Exception as error:  # mammoth has no error type of its own.
        raise Unreadable("damaged, or not a Word document; save it again as docx") from error
    return replace(read_markup(converted.value, name), line_starts=[])


def _check_unpacked_size(data: bytes) -> None:
    with ZipFile(BytesIO(data)) as archive:
        parts = archive.infolist()
        markup = sum(part.file_size for part in parts if part.filename.lower().endswith((".xml", ".rels")))
        check_size(markup, MAX_MARKUP_BYTES, "the unpacked XML of a docx")
        check_size(sum(part.file_size for part in parts), 2 * MAX_FILE_BYTES, "an unpacked docx")
        # A part that understates its size fails this test, which unpacks a little at a time.
        if archive.testzip():
            raise BadZipFile
