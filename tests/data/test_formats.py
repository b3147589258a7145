"""A file as people save it reads like a clean one, or the message names the line."""

import gzip
import json
import time

import pytest
from data.files import golds, read, refusal, write

from collab_cli.data import limits, load
from collab_cli.tables import table as tables

CLEAN = 'question,answer\n"Who, then?",Zoë\nWhich code?,007\n'
ROWS = [{"question": "Who, then?", "answer": "Zoë"}, {"question": "Which code?", "answer": "007"}]
LINES = "".join(json.dumps(row) + "\n" for row in ROWS)

SAME = {
    "bom.csv": "\ufeff" + CLEAN,
    "crlf.csv": CLEAN.replace("\n", "\r\n"),
    "cr.csv": CLEAN.replace("\n", "\r"),
    "semicolons.csv": "question;answer\nWho, then?;Zoë\nWhich code?;007",
    "hint.csv": "sep=;\nquestion;answer\nWho, then?;Zoë\nWhich code?;007",
    "tabs.tsv": "question\tanswer\nWho, then?\tZoë\nWhich code?\t007\n",
    "empty-rows.csv": '\n,\nquestion,answer\n,\n"Who, then?",Zoë\n\nWhich code?,007\n,\n',
    "empty-columns.csv": ',question,answer,\n,"Who, then?",Zoë,\n,Which code?,007,\n',
    "title.csv": "Questions,\nExported,Monday\n,\n" + CLEAN,
    "spaces.csv": ' QUESTION , Correct Answer\n "Who, then?", Zoë \nWhich code? , 007\n',
    "joined.csv": 'question,answer\n"Who, then?",Zoë\n\ufeffquestion,answer\nWhich code?,007\n',
    "fenced.csv": f"```csv\n{CLEAN}```\n",
    "fenced.jsonl": f"```\n{LINES}```",
    "packed.csv.gz": gzip.compress(CLEAN.encode()),
    "lines.jsonl": "\ufeff" + LINES.replace("\n", "\r\n\r\n"),
    "lines.json": LINES,
    "lines.txt": LINES,
    "array.jsonl": json.dumps(ROWS, indent=2),
    "wrapped.json": json.dumps({"version": 1, "data": ROWS}),
    "table.parquet": ROWS,
}


@pytest.mark.parametrize("name", SAME)
def test_reads_like_the_clean_file(tmp_path, name):
    questions = read(tmp_path / name, SAME[name])
    assert [(q.id, q.question, q.answers) for q in questions] == [
        ("1", "Who, then?", ("Zoë",)),
        ("2", "Which code?", ("007",)),
    ]


def test_a_row_of_words_that_name_columns_is_not_the_header(tmp_path):
    table = "question,A,B,C,D,answer\nFirst?,w,x,y,z,B\nWhich tag?,id,label,input,target,C\nLast?,w,x,y,z,D\n"
    assert golds(read(tmp_path / "quiz.csv", table)) == [("B",), ("C",), ("D",)]


def test_an_unknown_header_is_not_passed_over_for_a_row_below(tmp_path):
    table = "Frage,Antwort\nErste?,eins\nWelches Element?,input\nLetzte?,drei\n"
    assert 'no question column among "Frage", "Antwort"' in refusal(tmp_path / "quiz.csv", table)
    assert len(read(tmp_path / "quiz.csv", question_column="frage", answer_column="antwort")) == 3


def test_cells_stay_as_typed(tmp_path):
    cells = ["None", "NA", "null", "TRUE", "1.50", "1e3", "01/02/2024", "=1+1", "[0, 1]"]
    table = "question,answer\n" + "".join(f'Which?,"{cell}"\n' for cell in cells)
    assert golds(read(tmp_path / "q.csv", table)) == [(cell,) for cell in cells]
    assert golds(read(tmp_path / "q.jsonl", '{"question": "Price?", "answer": 1.50}')) == [("1.50",)]


def test_tabs_without_quoting_keep_a_leading_quotation(tmp_path):
    [question] = read(tmp_path / "q.tsv", 'question\tanswer\n"Zed" is by whom?\tAnn\n')
    assert question.question == '"Zed" is by whom?'


BAD = {
    "empty.csv": ("", "holds no questions"),
    "header.csv": ("question,answer\n", "holds no questions"),
    "gap.csv": ('question,answer\n"Two\nlines",x\n,y\n', 'gap.csv line 4: no value in column "question"'),
    "comma.csv": ("question,answer\nWho?,x\nWho, then?,y\n", "line 3: 3 cells under 2 column names"),
    "quote.csv": ('question,answer\nWho?,x\n"Who,y\nWhat?,z\n', "line 3: a quote is left open"),
    "twice.csv": ("question,answer,answer\nWho?,x,y\n", 'two columns are named "answer"'),
    "cases.csv": ("question,answer,Answer\nWho?,x,y\n", "mean the same"),
    "latin.csv": (CLEAN.encode("cp1252"), "line 2: not UTF-8"),
    "wide.csv": (CLEAN.encode("utf-16"), "save the file as UTF-8"),
    "book.xlsx": (b"PK", "save the sheet as CSV"),
    "cut.csv.gz": (gzip.compress(CLEAN.encode())[:-12], "cannot be read"),
    "cut.jsonl": (LINES + '{"question": "Wh', "line 3: not valid JSON"),
    "cut.json": (json.dumps(ROWS)[:-1], "cut short"),
    "text.jsonl": (LINES + '"Who?"', "line 3: a row must be an object"),
    "key.jsonl": ('{"question": "a", "question": "b"}', "appears twice"),
    "deep.jsonl": ('{"question": ' + "[" * 100_000, "nested too deeply"),
    "half.jsonl": ('{"question": "\\ud83d"}', "half of a"),
    "list.jsonl": ('{"question": ["a"]}', "holds a list where text belongs"),
    "cut.parquet": (b"PAR1", "damaged"),
}


@pytest.mark.parametrize("name", BAD)
def test_refusal_names_the_cause(tmp_path, name):
    content, message = BAD[name]
    assert message in refusal(tmp_path / name, content)


@pytest.mark.parametrize("form", ["question\n{}", '{{"question": "{}"}}'])
def test_limit_on_a_cell(tmp_path, form):
    longest = "x" * limits.MAX_FIELD_CHARS
    assert read(tmp_path / "q.txt", form.format(longest))[0].question == longest
    for cell in (longest + "x", longest * 20):
        assert "limit of 100,000 characters" in refusal(tmp_path / "q.txt", form.format(cell))


def test_limit_on_a_file_holds_before_reading_and_while_unpacking(tmp_path, monkeypatch):
    with (tmp_path / "sparse.csv").open("wb") as file:
        file.truncate(tables.MAX_FILE_BYTES + 1)
    assert "limit of 1 GiB" in refusal(tmp_path / "sparse.csv")
    monkeypatch.setattr(tables, "MAX_FILE_BYTES", 1000)
    assert "limit of 1 GiB" in refusal(tmp_path / "q.csv.gz", gzip.compress(b"question\n" + b"x\n" * 1000))


def test_limit_on_unpacked_parquet(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "MAX_UNPACKED_BYTES", 10)
    assert "unpacks to over" in refusal(tmp_path / "q.parquet", ROWS)


def test_limit_on_rows_counts_a_whole_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(load, "MAX_ROWS", 3)
    assert len(read(tmp_path / "a.csv", CLEAN)) == 2
    write(tmp_path / "b.csv", CLEAN)
    assert "limit of 3 questions" in refusal(tmp_path)


def test_time_grows_with_the_rows_and_no_faster(tmp_path):
    def seconds(count):
        table = "".join(f"What follows {n}?,one,two,three,four,{'ABCD'[n % 4]}\n" for n in range(count))
        start = time.process_time()
        assert len(read(tmp_path / "big.csv", table)) == count
        return time.process_time() - start

    assert seconds(20_000) < 40 * seconds(2_000)
