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


def _wait(checkout: str, request: str, flags: tuple[str, ...]) -> float:
    command = [sys.executable, "-m", "collab_cli", "ask", request, "--max-tokens", "2", *flags]
    started = time.perf_counter()
    with subprocess.Popen(
        command, cwd=checkout, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as process:
        if not process.stdout.read(1):
            raise click.ClickException(f"no reply to {request!r}")
        waited = time.perf_counter() - started
        process.stdout.read()
    return waited


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("other")
@click.argument("flags", nargs=-1)
def main(other: str, flags: tuple[str, ...]) -> None:
    """Compare this checkout with the OTHER, in turn, by the median of 7 runs. FLAGS are those of `ask`."""
    for request in _REQUESTS:
        _, *rounds = ([_wait(checkout, request, flags) for checkout in (".", other)] for _ in range(8))
        ours, theirs = map(median, zip(*rounds, strict=True))
        click.echo(f"{ours:.2f} s against {theirs:.2f} s, {ours / theirs:.2f} times: {request}")


if __name__ == "__main__":
    main()
