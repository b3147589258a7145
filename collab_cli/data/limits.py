"""The largest input that is read. docs/data.md states the same figures."""

from collab_cli.errors import InputError

MAX_FILE_BYTES = 2**30
MAX_UNPACKED_BYTES = 4 * 2**30
MAX_FIELD_CHARS = 100_000
MAX_ROWS = 1_000_000
MAX_CHOICES = 255
MAX_SHEET_CELLS = 10_000_000


def check_file_size(name: str, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(f"{name}: over the limit of 1 GiB a file; split it into several files")


def field_too_long(where: str) -> InputError:
    return InputError(f"{where}: a cell is over the limit of {MAX_FIELD_CHARS:,} characters; shorten it")
