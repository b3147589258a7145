"""The time and memory of `collab label` as a table grows, on a scripted model that costs next to nothing."""

import sys
import tempfile
from os import environ
from pathlib import Path

import click

from benchmarks.process import python

_SCRIPTED = """
import sys
sys.path.insert(0, "tests")
from tiny import scripted_model
scripted_model(sys.argv[1], {":": " ", " ": {"b": 0.97, "f": 0.03}})
"""
_MOST_GROWTH = 1.2


@click.command()
@click.option("--rows", "counts", type=int, multiple=True, default=(10_000, 100_000), show_default=True)
def main(counts: tuple[int, ...]) -> None:
    """Run it in a checkout. The exit status is 1 if memory, or the time for a row, grows by a fifth."""
    peaks, paces = [], []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        model, table = folder / "scripted.gguf", folder / "rows.csv"
        python("-c", _SCRIPTED, str(model))
        for count in counts:
            environ.update(COLLAB_HOME=str(folder / str(count)), COLLAB_KERNELS="off")
            with table.open("w") as file:
                file.write("id,text\n")
                file.writelines(f"{number},Ticket {number}\n" for number in range(count))
            flags = [
                "--choice",
                "bug",
                "--choice",
                "fee",
                "-o",
                str(folder / f"{count}.csv"),
                "--threads",
                "1",
            ]
            run = python("-m", "collab_cli", "label", str(table), "-m", str(model), *flags)
            click.echo(f"{count:9,} rows {run.seconds:7.1f} s {run.peak_bytes / 2**20:7.1f} MiB")
            peaks.append(run.peak_bytes)
            paces.append(run.seconds / count)
    sys.exit(max(peaks[-1] / peaks[0], paces[-1] / paces[0]) > _MOST_GROWTH)


if __name__ == "__main__":
    main()
