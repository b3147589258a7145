"""A script that takes a PDF on stdin, and prints as JSON its pages' texts or the name of a problem.

It imports nothing of collab, so that it starts quickly.
"""

import json
import sys
from contextlib import closing, suppress

import pypdfium2
from pypdfium2.raw import FPDF_ERR_PASSWORD, FPDF_ERR_SECURITY, FPDF_PAGEOBJ_IMAGE


def extract(data: bytes, max_pages: int) -> list[str | None] | str:
    try:
        document = pypdfium2.PdfDocument(data)
        return "long" if len(document) > max_pages else [_text(page) for page in document]
    except pypdfium2.PdfiumError as error:
        return "encrypted" if error.err_code in (FPDF_ERR_PASSWORD, FPDF_ERR_SECURITY) else "damaged"


def _text(page: pypdfium2.PdfPage) -> str | None:
    """None for a page with images and no text."""
    with closing(page):
        text: str = page.get_textpage().get_text_range()
        return (
            None if not text.strip() and any(True for _ in page.get_objects([FPDF_PAGEOBJ_IMAGE])) else text
        )


def _limit_memory(size: int) -> None:
    """Windows has no such limit, and macOS refuses it."""
    with suppress(ImportError, ValueError, OSError):
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_DATA, (size, size))


if __name__ == "__main__":
    max_pages, max_memory = map(int, sys.argv[1:])
    _limit_memory(max_memory)
    json.dump(extract(sys.stdin.buffer.read(), max_pages), sys.stdout)
