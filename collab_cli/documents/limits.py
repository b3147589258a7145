"""The largest input that is read. docs/files.md states the same figures."""

MIB = 2**20
MAX_FILE_BYTES = 128 * MIB
MAX_MARKUP_BYTES = 16 * MIB
"""An HTML page, or the XML inside a docx or pptx. Its tree takes many times this much memory."""
MAX_WORKBOOK_BYTES = 64 * MIB
MAX_CELLS = 2_000_000
MAX_PDF_PAGES = 10_000
MAX_PDF_MEMORY = 1024 * MIB
MAX_PDF_SECONDS = 120
MAX_FILES = 100_000
MAX_TEXT_BYTES = 2048 * MIB
"""Of all text files together."""


class Unreadable(Exception):
    """Why one file is skipped, and the remedy. The message follows the file's name."""


def check_size(size: int, limit: int, what: str) -> None:
    if size > limit:
        raise Unreadable(f"over the limit of {limit // MIB} MiB for {what}; split it into several files")


def check_cells(count: int) -> None:
    if count > MAX_CELLS:
        raise Unreadable(f"over the limit of {MAX_CELLS:,} cells in a table; remove those that are not used")
