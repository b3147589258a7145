"""`collab label` and `Collab.label`, through real llama.cpp."""

import csv
import json
import os
import random
import signal
import stat
import subprocess
import sys
import time
from datetime import datetime

import openpyxl
import pyarrow.parquet
import pytest
from click.testing import CliRunner
from tiny import scripted_model

from collab_cli import Collab, InputError
from collab_cli.cli.main import main
from collab_cli.labelling import store
from collab_cli.labelling.pipeline import Labelling

CHOICES = ("--choice", "bug", "--choice", "fee")
TICKETS = 'id,note,price\n007," It crashes,\r\nbadly ",1.50\n008,,=1+1\n009, Charged twice ,None\n'


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """Whatever the text, it gives "bug" 0.7 and "fee" 0.3."""
    script = {":": " ", " ": {"b": 0.7, "f": 0.3}}
    return scripted_model(tmp_path_factory.mktemp("gguf") / "model.gguf", script)


@pytest.fixture
def label(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "t.csv").write_bytes(TICKETS.encode())

    def run(*arguments, choices=CHOICES, piped=None, code=0):
        flags = ["label", *arguments, *choices, "-m", model, "--threads", "1", "--effort", "low"]
        result = CliRunner().invoke(main, flags, input=piped, catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    return run


def read(path, **dialect):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file, **dialect))


def save(path, rows):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)


def tickets(count):
    stream = random.Random(0)
    words = [stream.choice(["crash", "freeze", "refund", "invoice"]) for _ in range(count)]
    return [{"id": str(number), "text": f"{word} {number}"} for number, word in enumerate(words)]


def truth(row):
    return "bug" if row["text"].startswith(("crash", "freeze")) else "fee"


def test_the_table_comes_back_unchanged_with_its_labels(label, tmp_path):
    result = label("t.csv", "-o", "out.csv")
    before, after = read(tmp_path / "t.csv"), read(tmp_path / "out.csv")
    added = [("bug", "0.7"), ("", ""), ("bug", "0.7")]
    assert [list(row.items()) for row in after] == [
        [*row.items(), ("label", name), ("label_confidence", confidence)]
        for row, (name, confidence) in zip(before, added, strict=True)
    ]
    assert 'the column "note"' in result.stderr
    assert "3 rows written to out.csv, 1 empty" in result.stdout
    assert "0.70  bug  t.csv line 2: It crashes, badly" in result.stdout


def test_a_csv_file_keeps_its_delimiter_its_mark_and_its_empty_rows(label, tmp_path):
    (tmp_path / "t.csv").write_text("\ufeffExport\n;Größe;Text\n0;1,5;Es hängt\n;;\n1;2;Zu teuer\n;;\n")
    label("t.csv", "-o", "out.csv")
    assert (tmp_path / "out.csv").read_text() == (
        "\ufeff;Größe;Text;label;label_confidence\n0;1,5;Es hängt;bug;0.7\n;;;;\n1;2;Zu teuer;bug;0.7\n"
    )


def test_nothing_becomes_a_formula(label, tmp_path):
    choices = ("--choice", "=1+1", "--choice", "=2+2")
    label("t.csv", "-o", "out.csv", choices=choices)
    label("t.csv", "-o", "out.xlsx", choices=choices)
    assert read(tmp_path / "out.csv")[0]["label"] == "'=1+1"
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert [(sheet[at].value, sheet[at].data_type) for at in ("A2", "C3", "D2")] == [
        ("007", "s"),
        ("=1+1", "s"),
        ("=1+1", "s"),
    ]
    label("t.csv", "-o", "again.jsonl", "--checked", "out.csv", choices=choices)
    assert '"label": "=1+1", "label_confidence": 1.0' in (tmp_path / "again.jsonl").read_text()


def test_typed_cells_keep_their_types(label, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["code", "day", "count", "text"])
    book.active.append([7, datetime(2024, 2, 1), 3, "It crashes"])
    book.active["A2"].number_format = "000"
    book.save(tmp_path / "t.xlsx")
    for out in ("out.xlsx", "out.parquet"):
        label("t.xlsx", "-o", out)
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert [cell.value for cell in sheet[2]] == [7, datetime(2024, 2, 1), 3, "It crashes", "bug", 0.7]
    assert sheet["A2"].number_format == "000"
    [row] = pyarrow.parquet.read_table(tmp_path / "out.parquet").to_pylist()
    assert list(row.values()) == ["007", datetime(2024, 2, 1), 3, "It crashes", "bug", 0.7]
    line = '{"price": 1.50, "tags": [{"a": null}], "ok": true, "text": "It crashes \\ud83d"'
    (tmp_path / "t.jsonl").write_text(line + "}")
    label("t.jsonl", "-o", "out.jsonl")
    assert (tmp_path / "out.jsonl").read_text() == line + ', "label": "bug", "label_confidence": 0.7}\n'


def test_piped_lines_and_folders(label, tmp_path):
    label("-o", "lines.csv", piped="It crashes, badly\n\nCharged twice\n")
    assert [(row["text"], row["label"]) for row in read(tmp_path / "lines.csv")] == [
        ("It crashes, badly", "bug"),
        ("", ""),
        ("Charged twice", "bug"),
    ]
    label("-", "-o", "table.csv", piped="id,message\n1,It crashes\n")
    assert read(tmp_path / "table.csv")[0]["id"] == "1"
    (tmp_path / "mail").mkdir()
    (tmp_path / "mail/a.txt").write_text("It crashes")
    (tmp_path / "mail/b.md").write_text("Charged twice")
    save(tmp_path / "check.csv", [{"path": "mail/b.md", "label": "fee"}])
    for _ in range(2):
        label("mail", "-o", "mail/out.csv", "--checked", "check.csv")
    assert [(row["path"], row["label"]) for row in read(tmp_path / "mail/out.csv")] == [
        ("mail/a.txt", "bug"),
        ("mail/b.md", "fee"),
    ]


def test_no_row_is_lost_in_silence(label, tmp_path):
    lines = ["It crashes", "It hangs", "Bad, review", "Charged twice"]
    label("-o", "lines.csv", piped="\n".join(lines))
    assert [row["text"] for row in read(tmp_path / "lines.csv")] == lines
    (tmp_path / "t.csv").write_text("Export\nNummer,Anliegen\n1,Es hängt\n")
    assert "t.csv line 2 is taken for the header" in label("t.csv", "-o", "out.csv").stderr


def test_the_text_is_the_column_with_most_prose(label, tmp_path):
    rows = [
        {
            "uuid": f"{n:040x}".replace("0", "a"),
            "team": "Second line of support",
            "Anliegen": f"Geht nicht {n}",
        }
        for n in range(5)
    ]
    save(tmp_path / "t.csv", rows)
    assert 'the column "Anliegen"' in label("t.csv", "-o", "out.csv").stderr
    assert 'no column "body"' in label("t.csv", "-o", "out.csv", "--text", "body", code=2).stderr


def test_nothing_of_the_users_is_overwritten(label, tmp_path):
    assert "is an input" in label("t.csv", "-o", "./t.csv", code=2).stderr
    label("t.csv", "-o", "out.csv")
    label("t.csv", "-o", "out.csv")
    assert "--as" in label("out.csv", "-o", "more.csv", code=2).stderr
    label("out.csv", "-o", "more.csv", "--as", "team")
    edited = (tmp_path / "out.csv").read_text().replace("bug", "fee")
    (tmp_path / "out.csv").write_text(edited)
    assert "has been edited" in label("t.csv", "-o", "out.csv", code=2).stderr
    assert (tmp_path / "out.csv").read_text() == edited


def test_a_file_that_is_edited_during_the_run_is_kept(label, tmp_path, monkeypatch):
    run = Labelling.run

    def editing(*arguments):
        run(*arguments)
        (tmp_path / "out.csv").write_text("mine")

    monkeypatch.setattr(Labelling, "run", editing)
    label("t.csv", "-o", "out.csv", code=2)
    assert (tmp_path / "out.csv").read_text() == "mine"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["-o", "out.docx"], "must end in"),
        (["-o", "t.csv/out.csv"], "cannot be written"),
        (["-o", "out.csv", "--precision", "0.9"], "needs --checked"),
        (["-o", "out.csv", "--precision", "95", "--checked", "t.csv"], "--precision is 95"),
        (["-o", "out.csv", "--checked", "t.csv"], 'no column "label"'),
        (["-o", "out.csv", "--sample", "2", "--shard", "1/2"], "drop --shard"),
    ],
)
def test_refusals(label, flags, message):
    assert message in label("t.csv", *flags, code=2).stderr


def test_a_row_that_is_too_long_is_marked_and_the_rest_go_on(label, tmp_path):
    save(tmp_path / "t.csv", [{"text": text} for text in ("word " * 1000, "short", "x" * 2_000_000)])
    assert json.loads(label("t.csv", "-o", "out.jsonl", "--json", code=1).stdout)["failed"] == 2
    rows = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    assert [(len(row["text"]), row["label"], (row["error"] or "")[:8]) for row in rows] == [
        (5000, None, "too long"),
        (5, "bug", ""),
        (2_000_000, None, "too long"),
    ]
    assert "line 4: a workbook holds" in label("t.csv", "-o", "out.xlsx", code=2).stderr


def test_no_text_is_computed_twice_unless_the_question_changes(label, tmp_path):
    save(tmp_path / "t.csv", [{"text": "a secret"}, {"text": " a secret "}, {"text": "other"}])
    assert "2 texts left" in label("t.csv", "-o", "out.csv").stderr
    assert json.loads(label("t.csv", "-o", "out.xlsx", "--json").stdout)["usage"]["decode_calls"] == 0
    assert "2 texts left" in label("t.csv", "-o", "out.csv", "-i", "Which team?").stderr
    for path in (store.folder(), *store.folder().rglob("*")):
        assert not stat.S_IMODE(path.stat().st_mode) & 0o077
        assert path.is_dir() or b"secret" not in path.read_bytes()


def test_a_killed_run_goes_on(label, model, tmp_path):
    save(tmp_path / "t.csv", tickets(1000))
    flags = ["label", "t.csv", "-o", "out.csv", *CHOICES, "-m", model, "--threads", "1", "--effort", "low"]
    with subprocess.Popen([sys.executable, "-m", "collab_cli", *flags], stderr=subprocess.DEVNULL) as child:
        while child.poll() is None and sum(one.stat().st_size for one in store.folder().iterdir()) < 100_000:
            time.sleep(0.01)
        child.kill()
    assert child.returncode == -signal.SIGKILL and not (tmp_path / "out.csv").exists()
    assert 0 < int(label("t.csv", "-o", "out.csv").stderr.split(" texts left")[0].split()[-1]) < 1000
    assert [row["label"] for row in read(tmp_path / "out.csv")] == ["bug"] * 1000


def test_shards_and_limits(label, tmp_path):
    save(tmp_path / "t.csv", tickets(9))
    label("t.csv", "-o", "out.csv", "--limit", "7", "--shard", "2/3")
    assert [row["id"] for row in read(tmp_path / "out.csv")] == ["1", "4"]


def test_a_checked_sample_teaches_and_gives_a_promise(label, tmp_path):
    save(tmp_path / "t.csv", tickets(300))
    label("t.csv", "-o", "check.xlsx", "--sample", "100")
    book = openpyxl.load_workbook(tmp_path / "check.xlsx")
    for _, text, given, _ in book.active.iter_rows(min_row=2):
        given.value = truth({"text": text.value}).upper()
    book.save(tmp_path / "check.xlsx")
    flags = ("t.csv", "-o", "out.csv", "--checked", "check.xlsx", "--precision")
    summary = json.loads(label(*flags, "0.9", "--json").stdout)
    rows = read(tmp_path / "out.csv")
    assert [row["label"] for row in rows] == [truth(row) for row in rows]
    assert (summary["random"], summary["accuracy"], summary["learned"]) == (100, 1, True)
    assert summary["accuracy_before"] < 0.7
    assert summary["coverage"] == pytest.approx(sum(row["review"] == "no" for row in rows) / 300)
    assert summary["coverage"] > 0.9
    assert "too few to promise a precision of 0.99; about" in label(*flags, "0.99").stderr
    assert sum(row["review"] == "no" for row in read(tmp_path / "out.csv")) == 100


def test_rows_that_were_not_drawn_give_no_promise(label, tmp_path):
    rows = tickets(400)
    save(tmp_path / "t.csv", [row | {"review": "mine"} for row in rows])
    save(tmp_path / "check.csv", [row | {"label": truth(row)} for row in rows[:100]])
    result = label("t.csv", "-o", "out.csv", "--checked", "check.csv", "--precision", "0.9", "--json")
    assert "No precision can be promised" in result.stderr
    assert json.loads(result.stdout)["threshold"] is None
    reviews = [(row["review"], row["label_review"]) for row in read(tmp_path / "out.csv")]
    assert reviews == [("mine", "no")] * 100 + [("mine", "yes")] * 300


def test_an_unknown_checked_label_is_refused_by_line(label, tmp_path):
    (tmp_path / "check.csv").write_text("note,label\nIt crashes,bug\nCharged twice,fees\n")
    refusal = label("t.csv", "-o", "out.csv", "--checked", "check.csv", code=2).stderr
    assert 'check.csv line 3: "fees" is none of "bug", "fee"' in refusal


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_python_takes_dicts_texts_frames_and_paths(model, tmp_path):
    import pandas

    given = [{"id": 7, "text": "It crashes"}, {"id": 8, "text": "It crashes"}, {"id": 9, "text": None}]
    with Collab(model, threads=1) as collab:
        rows = collab.label(given, choices={"bug": "it breaks", "fee": "money"}, name="team")
        assert rows[0] == {"id": 7, "text": "It crashes", "team": "bug", "team_confidence": 0.7}
        assert rows[2]["team"] is None and "team" not in given[0]
        assert rows.summary["counts"] == {"bug": 2, "fee": 0}
        checked = [given[0] | {"label": "bug"}, given[1] | {"label": "fee"}]
        rows = collab.label(pandas.DataFrame(given), choices=["bug", "fee"], checked=checked)
        assert [row["label"] for row in rows] == ["bug", "fee", None]
        assert collab.label(["It crashes"], choices=["bug", "fee"])[0]["label"] == "bug"
        (tmp_path / "t.csv").write_text(TICKETS)
        assert collab.label(tmp_path / "t.csv", choices=["bug", "fee"])[0]["id"] == "007"
        stars = collab.label(["Good"], choices=[1, 2], checked=[{"text": "Good", "label": 2.0}])
        assert stars[0]["label"] == "2"
        assert collab.label([], choices=["bug", "fee"]) == []
        with pytest.raises(InputError, match="Give the labels"):
            collab.label(given)


def test_eval_gives_the_same_labels(random_gguf, tmp_path):
    rows = [row | {"label": truth(row)} for row in tickets(12)]
    save(tmp_path / "t.csv", rows)
    asked = {"choices": ["bug", "fee", "other"], "instruction": "Which team?"}
    with Collab(random_gguf, threads=1) as collab:
        labelled = collab.label(tmp_path / "t.csv", name="given", **asked)
        run = collab.evaluate(tmp_path / "t.csv", "auto", out=tmp_path / "run", **asked)
    measured = sorted(run.rows(), key=lambda row: int(row["id"]))
    assert ["ABC"[asked["choices"].index(row["given"])] for row in labelled] == [
        row["prediction"] for row in measured
    ]
    confidences = [row["given_confidence"] for row in labelled]
    assert confidences == pytest.approx([row["confidence"] for row in measured], abs=0.01)


def test_a_sample_that_was_never_saved_promises_nothing(label, tmp_path):
    label("t.csv", "-o", "check.csv", "--sample", "2")
    command = ("t.csv", "-o", "out.csv", "--checked", "check.csv", "--precision", "0.9")
    assert "has not been saved" in label(*command, code=2).stderr
    later = time.time() + 60
    os.utime(tmp_path / "check.csv", (later, later))
    assert "has not been saved" not in label(*command).stderr
