"""The text layer of a PDF, a page at a time."""

import threading
from collections.abc import Callable
from contextlib import closing

import pypdfium2
from pypdfium2.raw import FPDF_ERR_PASSWORD, FPDF_ERR_SECURITY, FPDF_PAGEOBJ_IMAGE

from collab_cli.documents.formats.plain import well_formed
from collab_cli.documents.limits import MAX_FILE_BYTES, MAX_PDF_PAGES, Unreadable, check_size
from collab_cli.documents.splitting import Text

# PDFium allows one caller at a time, even on different documents.
_pdfium = threading.Lock()
# PDFium puts this in place of a hyphen that ends a line.
_LINE_END_HYPHEN = "\ufffe"


def read_pdf(data: bytes, name: str, warn: Callable[[str], None]) -> list[Text]:
    try:
        with _pdfium, closing(pypdfium2.PdfDocument(data)) as document:
            pages, scanned = _pages(document, name)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (FPDF_ERR_PASSWORD, FPDF_ERR_SECURITY):
            raise Unreadable("an encrypted PDF; save a copy without the password") from error
        raise Unreadable("damaged, or not a PDF; export it again") from error
    if not pages:
        raise Unreadable("a PDF with no text, probably scanned; run OCR on it first")
    if scanned:
        warn(f"{scanned} of its pages hold only images, which are not read; run OCR on it if they are scans")
    return pages


def _pages(document: pypdfium2.PdfDocument, name: str) -> tuple[list[Text], int]:
    """The pages with text, and the number of those with only images."""
    if len(document) > MAX_PDF_PAGES:
        raise Unreadable(f"over the limit of {MAX_PDF_PAGES:,} pages; split it into several files")
    pages = []
    scanned = size = 0
    for index in range(len(document)):
        with closing(document[index]) as page:
            text = page.get_textpage().get_text_range().replace("\r\n", "\n")
            size += len(text)
            check_size(size, MAX_FILE_BYTES, "the text of a PDF")
            if text.strip():
                pages.append(Text(name, well_formed(text.replace(_LINE_END_HYPHEN, "-\n")), page=index + 1))
            else:
                scanned += any(True for _ in page.get_objects([FPDF_PAGEOBJ_IMAGE]))
    return pages, scanned
