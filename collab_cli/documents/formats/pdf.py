"""The text layer of a PDF, a page at a time.

A small PDF can unpack to gigabytes or crash its reader, so the reading is done in a process with limits.
"""

import json
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from collab_cli.documents.limits import MAX_PDF_MEMORY, MAX_PDF_PAGES, MAX_PDF_SECONDS, Unreadable
from collab_cli.documents.splitting import Text
from collab_cli.stored import well_formed

# PDFium puts this in place of a hyphen that ends a line.
_LINE_END_HYPHEN = "\ufffe"
_PROBLEMS = {
    "encrypted": "an encrypted PDF; save a copy without the password",
    "damaged": "damaged, or not a PDF; export it again",
    "long": f"over the limit of {MAX_PDF_PAGES:,} pages; split it into several files",
    "slow": f"over the limit of {MAX_PDF_SECONDS} seconds to read a PDF; split it into several files",
    "died": f"damaged, or over the limit of {MAX_PDF_MEMORY // 2**30} GiB of memory; export it again",
}


def read_pdf(data: bytes, name: str, warn: Callable[[str], None]) -> list[Text]:
    pages = _extract(data)
    texts = [
        Text(name, well_formed(text.replace("\r\n", "\n").replace(_LINE_END_HYPHEN, "-\n")), page=number)
        for number, text in enumerate(pages, 1)
        if text and text.strip()
    ]
    if not texts:
        raise Unreadable("a PDF with no text, probably scanned; run OCR on it first")
    if scanned := pages.count(None):
        warn(f"only images on {scanned} of its {len(pages)} pages; if they are scans, run OCR on it")
    return texts


def _extract(data: bytes) -> list[str | None]:
    # -P keeps this folder, whose html.py would hide Python's own, off the worker's import path.
    worker = [sys.executable, "-P", str(Path(__file__).with_name("pdf_worker.py"))]
    limits = [str(MAX_PDF_PAGES), str(MAX_PDF_MEMORY)]
    try:
        done = subprocess.run(worker + limits, input=data, capture_output=True, timeout=MAX_PDF_SECONDS)
    except subprocess.TimeoutExpired as error:
        raise Unreadable(_PROBLEMS["slow"]) from error
    if done.returncode == 1 and b"MemoryError" not in done.stderr:
        # Python itself failed, which is no fault of the file.
        raise OSError(done.stderr.decode(errors="replace").strip().rpartition("\n")[2])
    result: list[str | None] | str = "died" if done.returncode else json.loads(done.stdout)
    if isinstance(result, str):
        raise Unreadable(_PROBLEMS[result])
    return result
