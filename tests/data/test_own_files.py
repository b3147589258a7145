"""Workbooks, and text files with a question on each line."""

from datetime import datetime

import openpyxl
import pytest
from data.files import golds, read, refusal, write

from collab_cli.tables import table

TABLE = [["Question", "Answer"], ["Who?", "Ann"]]


def workbook(path, formats=(), **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
        for cell, style in dict(formats).items():
            sheet[cell].number_format = style
    book.save(path)
    return path


def test_cells_read_as_excel_shows_them(tmp_path):
    values = [7, 0.25, 0.1 + 0.2, 12.0, datetime(2024, 2, 1), True, " None "]
    rows = [["Quiz"], [], [None, *TABLE[0]], *([None, "Which?", value] for value in values)]
    path = workbook(tmp_path / "q.xlsx", {"C4": "000", "C5": "0%", "C40": "0.0"}, quiz=rows)
    assert [a for (a,) in golds(read(path))] == ["007", "25%", "0.3", "12", "2024-02-01", "TRUE", "None"]


def test_the_sheet_with_questions_is_read_unless_another_is_named(tmp_path, caplog):
    path = workbook(tmp_path / "q.xlsx", notes=[["Read me"]], quiz=TABLE, more=[TABLE[0], ["Where?", "Oslo"]])
    assert golds(read(path)) == [("Ann",)]
    assert '"notes", "more", pass --sheet' in caplog.text
    assert golds(read(path, sheet="More")) == [("Oslo",)]
    assert "check --sheet" in refusal(path, sheet="less")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([], "holds no questions"),
        ([*TABLE, [None, "Bo"]], 'q.xlsx row 3: no value in column "Question"'),
        ([*TABLE, ["Sum?", "=1+1"]], "the formula in B3 has no saved value"),
    ],
)
def test_refusals_of_a_workbook(tmp_path, rows, message):
    assert message in refusal(workbook(tmp_path / "q.xlsx", quiz=rows))


def test_limits_of_a_workbook(tmp_path, monkeypatch):
    path = workbook(tmp_path / "q.xlsx", quiz=TABLE)
    monkeypatch.setattr(table, "MAX_SHEET_CELLS", 3)
    assert "limit of 3 cells" in refusal(path)
    monkeypatch.setattr(table, "MAX_FILE_BYTES", path.stat().st_size)
    assert "limit of 1 GiB" in refusal(path)


def test_a_folder_gives_its_workbooks_only_if_it_has_nothing_else(tmp_path):
    workbook(tmp_path / "q.xlsx", quiz=TABLE)
    assert golds(read(tmp_path)) == [("Ann",)]
    write(tmp_path / "q.csv", "question,answer\nWho?,Bo\n")
    assert golds(read(tmp_path)) == [("Bo",)]


@pytest.mark.parametrize("title", ["", "Questions:\n", "question\n"])
def test_a_question_on_each_line(tmp_path, title):
    lines = [
        "[MASK] lies in Norway.",
        "Who, then; and why?",
        '"Zed" is by whom?',
        "Which tag is it: div, input, label?",
    ]
    questions = read(tmp_path / "q.txt", title + "\r\n\r\n".join(lines))
    assert [(q.question, q.answers) for q in questions] == [(line, ()) for line in lines]


@pytest.mark.parametrize(
    "text",
    ["question;answer\nWho?;A\n", "Quiz\nq\ta\nWho?\tA\n", "Who?,x,y,A\n", '[{"q": "Who?", "a": "A"}]'],
)
def test_a_text_file_may_still_be_a_table(tmp_path, text):
    assert [(q.question, q.answers) for q in read(tmp_path / "q.txt", text)] == [("Who?", ("A",))]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (" \n", "holds no questions"),
        ("question,answer\nWho, then?,Ann\n", "3 cells under 2"),
        ("Frage\tAntwort\nWer?\tAnn\n", "pass --question-column"),
    ],
)
def test_a_faulty_table_is_not_read_as_lines(tmp_path, text, message):
    assert message in refusal(tmp_path / "q.txt", text)
