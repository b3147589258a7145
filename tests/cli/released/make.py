"""Writes the files of this folder. Run it from here, with a checkout of ef6a367 (collab 0.1.0):

PYTHONPATH=CHECKOUT:CHECKOUT/tests python make.py
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

SCRIPT = {
    ":": {" Oslo": 0.9, " Bergen": 0.1},
    ".": {"The answer is 5.": 0.6, "The answer is 6.": 0.4},
}
COMMANDS = {
    "facts": "eval cities.jsonl --limit 3 --method origin,paraavg,collab,auto --paraphrases-from data",
    "votes": "eval sums.jsonl --method direct,cot,sc,auto -n 2,3 --effort low",
    "stopped": "eval cities.jsonl --limit 5",
    "shots": "eval cities.jsonl --limit 4 --method origin --shots 3",
    "study": "ablate quality cities.jsonl --limit 2 --set-size 2 --sets 2",
}
KEPT_LINES = {"stopped": 2, "shots": 2, "study": 1}


def collab(command: str) -> str:
    return subprocess.check_output([sys.executable, "-m", "collab_cli", *command.split()], text=True)


def write_data() -> None:
    cities = [
        {"question": f"City {i}?", "answer": "Rome" if i % 2 else "Oslo", "paraphrases": ["Town?", "Place?"]}
        | {"rationale": "So." * (i % 5 == 0), "context": f"City {i} is Oslo."}
        for i in range(32)
    ]
    sums = [{"question": f"What is {i} + 5?", "answer": str(i + 5)} for i in range(2)]
    for name, rows in (("cities", cities), ("sums", sums)):
        Path(f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))


def main(home: Path) -> None:
    from tiny import scripted_model

    os.environ["COLLAB_HOME"] = str(home)
    scripted_model(home / "scripted.gguf", SCRIPT)
    model = f"-m {home / 'scripted.gguf'} --threads 1"
    write_data()
    for name, command in COMMANDS.items():
        shutil.rmtree(name, ignore_errors=True)
        collab(f"{command} {model} --out {name}")
        Path(name, ".lock").unlink(missing_ok=True)
        file = Path(name, "records.jsonl")
        file.write_bytes(b"".join(file.read_bytes().splitlines(keepends=True)[: KEPT_LINES.get(name)]))
        Path(f"{name}.report.json").write_text(collab(f"report {name} --json"))
    collab(f"eval cities.jsonl --method origin {model} --out {home / 'run'}")
    [stored] = json.loads(collab(f"calibrate {home / 'run'} --json"))["calibrations"]
    shutil.copy(stored["file"], "calibration.json")
    os.chdir(home)
    collab("models default scripted.gguf")
    os.chdir(Path(__file__).parent)
    Path("settings.json").write_text(next(home.rglob("settings.json")).read_text().replace(str(home), "HOME"))


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        main(Path(folder))
