"""Results go to stdout and all else to stderr. Neither console reads markup, so users' text stays text."""

import json
import re
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import Console

# With the direction overrides, embeddings and isolates, which can show the rest of a line backwards.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def _console(stderr: bool) -> "Console":
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def out() -> "Console":
    return _console(stderr=False)


def err() -> "Console":
    return _console(stderr=True)


def printable(text: str) -> str:
    """`text` with control characters spelled out, so that it cannot drive the terminal."""
    return _CONTROL.sub(_spelled_out, text)


def _spelled_out(found: re.Match[str]) -> str:
    code = ord(found[0])
    return f"\\x{code:02x}" if code < 256 else f"\\u{code:04x}"


def notice(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def print_json(value: object) -> None:
    """One JSON value on one line. Controls are written as JSON escapes, which keeps their value."""
    text = json.dumps(value, ensure_ascii=False, allow_nan=False)
    print(_CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", text))


class Bar:
    """A progress bar with the time left, on a terminal's stderr."""

    def __init__(self) -> None:
        from rich import progress as bars

        self._bars = bars.Progress(
            bars.BarColumn(bar_width=16),
            bars.MofNCompleteColumn(),
            bars.TimeRemainingColumn(),
            bars.TextColumn("{task.description}", markup=False),
            console=err(),
            transient=True,
            refresh_per_second=2,
            speed_estimate_period=900,
            disable=not sys.stderr.isatty(),
        )
        self._bar = self._bars.add_task("")

    def started(self, done: int, total: int) -> None:
        self._bars.reset(self._bar, completed=done, total=total)
        self._bars.start()

    def advanced(self, note: str = "") -> None:
        self._bars.update(self._bar, advance=1, description=printable(note))

    def close(self) -> None:
        if self._bars.live.is_started:
            self._bars.stop()
