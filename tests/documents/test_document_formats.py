import json
import struct
import sys

import pytest
from documents.made import (
    IMAGE_PAGE,
    LOCK,
    docx,
    opened,
    paragraph,
    passages,
    pdf,
    quotes,
    table,
    text_page,
    write,
)

from collab_cli.documents import formats
from collab_cli.documents.formats import markdown
from collab_cli.documents.formats import pdf as pdf_reader

NOTES = """\
---
owner: Ines
---
# Heron

## On call
Tobin is on call.

```sh
# no heading. No sentences
page tobin
```

Releases
--------
They go out on Tuesdays.
"""
PAGE = """\
<html><head><title>Manual</title>
<style>p { color: red }</style></head>
<body><nav>Home</nav><script>
var secret = 1;</script>
<h2>Paper</h2>
<p>Use <b>ther</b>mal <!-- a
note --> paper &amp; ink. It is
  57&nbsp;mm wide.
<i>Caf\u00e9s sell it.</i
> Ask there.</p><p hidden>Unseen</p><ul><li>open the door<li>press feed</ul>
<table><tr><th>code<th>meaning
<tr><td><p>E11</p><td><p>No paper. Load some</p></table>
<pre>
if empty:
    load()</pre>
</body></html>
"""


@pytest.mark.parametrize(("start", "newline"), [("", "\n"), ("\ufeff", "\r\n"), ("", "\r")])
def test_markdown_has_its_headings_in_titles_and_keeps_its_lines(tmp_path, start, newline):
    found = passages(tmp_path, "notes.md", start + NOTES.replace("\n", newline))
    titles = ["notes.md", "notes.md > Heron > On call", "notes.md > Heron > Releases"]
    assert [(passage.title, passage.line) for passage in found] == list(zip(titles, [1, 4, 14], strict=True))
    assert {(7, "Tobin is on call."), (10, "# no heading. No sentences"), (11, "page tobin")} < set(
        quotes(found)
    )


def test_markdown_is_the_same_in_any_size_of_window(tmp_path, monkeypatch):
    whole = passages(tmp_path, "a/notes.md", NOTES * 20)
    monkeypatch.setattr(markdown, "_WINDOW", 90)
    windowed = passages(tmp_path, "b/notes.md", NOTES * 20)
    assert [(p.title, p.text, p.rows) for p in windowed] == [(p.title, p.text, p.rows) for p in whole]


def test_html_gives_its_visible_text_with_source_lines(tmp_path):
    [passage] = passages(tmp_path, "page.html", PAGE)
    assert passage.title == "page.html > Manual > Paper"
    assert quotes([passage]) == [
        (5, "Paper"),
        (6, "Use thermal paper & ink."),
        (7, "It is 57 mm wide."),
        (9, "Cafés sell it."),
        (10, "Ask there."),
        (10, "open the door"),
        (10, "press feed"),
        (11, "code | meaning"),
        (12, "E11 | No paper. Load some"),
        (14, "if empty:"),
        (15, "load()"),
    ]


def test_html_keeps_text_after_its_end_and_far_down(tmp_path):
    page = "<html><body><p>First.</p>" + "\n" * 70_000 + "<p>Far.</p></body></html><p>\nAfter.</p>"
    assert quotes(passages(tmp_path, "a.html", page)) == [(1, "First."), (70_001, "Far."), (70_002, "After.")]


@pytest.mark.parametrize(
    ("encoding", "text"), [("windows-1252", "“Café”"), ("shift_jis", "東京"), ("utf-16", "Café")]
)
def test_html_is_read_in_the_encoding_that_it_declares(tmp_path, encoding, text):
    page = f'<meta charset="{encoding}"><p>{text}</p>'.encode(encoding)
    assert quotes(passages(tmp_path, "a.html", page)) == [(1, text)]


def test_docx_has_headings_and_table_rows(tmp_path):
    content = docx(
        paragraph("Rota", "Heading1"), paragraph("a &lt;b&gt; c"), table(["Mon", "Ines"], ["Tue", "Tobin"])
    )
    [passage] = passages(tmp_path, "rota.docx", content)
    assert passage.title == "rota.docx > Rota"
    assert quotes([passage]) == [
        (None, "Rota"),
        (None, "a <b> c"),
        (None, "Mon | Ines"),
        (None, "Tue | Tobin"),
    ]


def test_pdf_has_pages_and_names_those_left_out(tmp_path):
    last = text_page(
        "The warranty covers the printer and the card reader for three full calen-", "dar years."
    )
    write(tmp_path, {"manual.pdf": pdf(text_page("Welcome."), IMAGE_PAGE, b"", last)})
    for _ in range(2):
        with opened(tmp_path) as (library, notices):
            [source] = library.search("calendar", 5)[0].sentences()
        assert (source.page, source.line) == (4, None)
        assert source.quote.endswith("for three full calendar years.")
        assert "only images on 1 of its 4 pages" in notices[0]


def test_jsonl_passages_stay_whole_and_other_lines_are_text(tmp_path):
    text = "The mill closed.\nIt was sold. " * 50 + "\ud83d"
    rows = [{"title": "Mill", "text": text}, {"user": "ines", "text": "hi"}, {"text": "Untitled."}]
    lines = "\n" + "\n".join(map(json.dumps, rows)) + '\n{"title": "cut'
    found = passages(tmp_path, "a.jsonl", lines)
    assert [(passage.title, passage.text, passage.line) for passage in found] == [
        ("Mill", text[:-1] + "?", 2),
        ("a.jsonl", '{"user": "ines", "text": "hi"}', 3),
        ("", "Untitled.", 4),
        ("a.jsonl", '{"title": "cut', 5),
    ]
    assert {line for line, _ in quotes(found[:1])} == {2}


ROWS = [("week", "person"), *((f"week {number}", f"person {number}") for number in range(200))]


@pytest.mark.parametrize(
    ("name", "content", "header"),
    [
        ("t.csv", "\n".join(map(",".join, ROWS)), "week | person"),
        ("t.md", "\n".join(map(" | ".join, [ROWS[0], ("---", "---"), *ROWS[1:]])), "week | person"),
        ("t.docx", docx(table(*ROWS)), "week | person"),
    ],
    ids=["csv", "md", "docx"],
)
def test_later_parts_of_a_table_have_its_header_in_their_title(tmp_path, name, content, header):
    first, *later = passages(tmp_path, name, content)
    assert (first.title, {passage.title for passage in later}) == (name, {f"{name} > {header}"})


@pytest.mark.parametrize(
    "piped",
    [
        b"It runs.",
        b"<!DOCTYPE html><p>It runs.",
        b'{"text": "It runs."}',
        pdf(text_page("It runs.")),
        docx(paragraph("It runs.")),
    ],
    ids=["text", "html", "jsonl", "pdf", "docx"],
)
def test_the_format_of_piped_bytes_is_told_from_them(piped):
    with opened("-", piped=piped) as (library, _):
        assert [(passage.path, passage.text) for passage in library.passages()] == [("stdin", "It runs.")]


def understated(archive):
    """With the size of its only part given as 100 bytes."""
    at = archive.rindex(b"PK\x01\x02") + 24
    return archive[:at] + struct.pack("<I", 100) + archive[at + 4 :]


BAD = {
    "scan.pdf": (lambda: pdf(IMAGE_PAGE), "run OCR"),
    "locked.pdf": (lambda: pdf(text_page("Secret."), trailer=LOCK), "encrypted"),
    "cut.pdf": (lambda: pdf(text_page("Cut."))[:60], "damaged"),
    "empty.pdf": (bytes, "damaged"),
    "cut.docx": (lambda: docx(paragraph("Cut."))[:60], "damaged"),
    "locked.docx": (lambda: b"\xd0\xcf\x11\xe0" + bytes(500), "encrypted"),
    "bomb.docx": (lambda: docx(" " * 17 * 2**20), "limit of 16 MiB"),
    "liar.docx": (lambda: understated(docx(" " * 17 * 2**20)), "damaged"),
    "deep.html": (lambda: "<div>" * 5000 + "Lost.", "nested too deeply"),
    "latin.txt": (lambda: "ok\ncafé".encode("latin-1"), "line 2 is not UTF-8"),
    "latin.jsonl": (lambda: '{"text": "ok"}\n"café"'.encode("latin-1"), "line 2 is not UTF-8"),
    "wide.log": (lambda: "café".encode("utf-16"), "save it as UTF-8"),
    "slides.ppt": (lambda: b"\xd0\xcf\x11\xe0\0", "save it as PDF"),
    "cut.pptx": (lambda: b"PK\x03\x04\0", "damaged"),
    "cut.xlsx": (lambda: b"PK\x03\x04\0", "damaged"),
    "wide.csv": (lambda: "a,b".encode("utf-16-le"), "save it as UTF-8"),
    "nul.py": (lambda: b"a\0", "save it as UTF-8"),
    "script.html": (lambda: "<script>show()</script>", "holds no text"),
    "merged.html": (lambda: "<table>" + "<tr><td colspan=999 rowspan=0>a<td>b" * 99, "2,000,000 cells"),
}


@pytest.mark.parametrize("name", BAD)
def test_a_bad_file_is_named_and_skipped_each_time(tmp_path, name):
    make, cause = BAD[name]
    write(tmp_path, {name: make(), "good.txt": "Fine."})
    for _ in range(2):
        with opened(tmp_path) as (library, [notice]):
            assert [passage.text for passage in library.passages()] == ["Fine."]
        assert notice.startswith(f"Skipped {tmp_path / name}: ") and cause in notice


@pytest.mark.parametrize(
    ("module", "limit", "value", "cause"),
    [
        (formats, "MAX_FILE_BYTES", 1000, "for a file"),
        (pdf_reader, "MAX_PDF_PAGES", 1, "pages"),
        (pdf_reader, "MAX_PDF_SECONDS", 0.001, "seconds"),
        pytest.param(
            *(pdf_reader, "MAX_PDF_MEMORY", 2**26, "of memory"),
            marks=pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit"),
        ),
    ],
)
def test_limits(tmp_path, monkeypatch, module, limit, value, cause):
    monkeypatch.setattr(module, limit, value)
    write(tmp_path, {"big.pdf": pdf(text_page("One."), text_page(*["Two."] * 500_000)), "good.txt": "Fine."})
    with opened(tmp_path) as (library, [notice]):
        assert len(library) == 1
    assert "over the limit" in notice and cause in notice
