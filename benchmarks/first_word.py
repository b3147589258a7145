"""The wait for a long answer's first word, from the start of a command whose prompts are stored."""

import subprocess
import sys
import time
from statistics import median

import click

_REQUESTS = (
    "Why is the sky blue?",
    "How do I find all files larger than 100 MB under the current directory?",
    "Write a polite email to my landlord. The kitchen tap has leaked for two weeks, and I have called twice.",
)


def _wait(request: str, flags: tuple[str, ...]) -> float:
    command = [sys.executable, "-m", "collab_cli", "ask", request, "--max-tokens", "2", *flags]
    started = time.perf_counter()
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as process:
        if not process.stdout.read(1):
            raise click.ClickException(f"no reply to {request!r}")
        waited = time.perf_counter() - started
        process.stdout.read()
    return waited


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("flags", nargs=-1)
def main(flags: tuple[str, ...]) -> None:
    """Print the median of three runs for each request. FLAGS are those of `collab ask`."""
    _wait(_REQUESTS[0], flags)
    for request in _REQUESTS:
        click.echo(f"{median(_wait(request, flags) for _ in range(3)):.2f} s  {request}")


if __name__ == "__main__":
    main()
