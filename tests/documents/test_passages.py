import textwrap
from io import BytesIO

import pytest
from documents.made import passages, quotes
from hypothesis import given
from hypothesis import strategies as st

from collab_cli.documents import Passage, formats
from collab_cli.documents.splitting import split


def sentences(text):
    return [source.quote for source in Passage("a", "", text).sentences()]


@pytest.mark.parametrize(
    "expected",
    [
        [
            "Dr. Vane met J. K. Marsh in the U.S. on Jan. 3, 2031.",
            "It cost $3.50, e.g. for tea.",
            "Was v1.2 out?",
        ],
        ["Das Sommerfest findet dieses Jahr am 18. Juli im Garten statt.", "Es gilt bis 2031.", "Komm!"],
        [
            "The harbour master sent Ines Marchwood and Tobin Quillfeather to New Marrowfen Quay.",
            "It rained.",
        ],
    ],
)
@pytest.mark.parametrize("width", [45, 60, 72, 1000])
def test_prose_has_the_same_sentences_however_it_is_wrapped(expected, width):
    assert sentences(textwrap.fill(" ".join(expected), width)) == expected


@pytest.mark.parametrize(
    "lines",
    [
        ["Steps:", "1. Open the door", "2. press feed", "- then wait", "• done."],
        ["| a | b. C d |", "| --- | --- |", "| e | f |"],
        ["monday: ines.", "tuesday: tobin"],
        ["ines has monday", "tobin has tuesday"],
        ["Opening hours", "We open at nine and stay open until the last ferry has left."],
        [
            "2031-03-03 07:05:00 ERROR the gateway refused the card.",
            "2031-03-03 07:06:00 ERROR the gateway refused the next card too",
            "2031-03-03 07:07:00 INFO the gateway has come up again",
        ],
        ["今天下雨。", "明天晴！"],
    ],
)
def test_lines_that_are_sentences_of_their_own(lines):
    assert sentences("\n".join(lines)) == lines


def test_each_line_of_code_is_a_sentence(tmp_path):
    code = "def port():\n    # The default. Change it.\n\n    return config.port or 80\n"
    expected = [(1, "def port():"), (2, "# The default. Change it."), (4, "return config.port or 80")]
    assert quotes(passages(tmp_path, "a.py", code)) == expected


@pytest.mark.parametrize(
    ("part", "line", "quote"),
    [
        ("sold", 8, "It was sold in spring."),
        ("The mill closed. ", 7, "The mill closed."),
        ("spring. Nobody", 8, "It was sold in spring. Nobody came."),
        ("", 7, "The mill closed."),
    ],
)
def test_a_quote_is_the_whole_sentences_around_a_range(part, line, quote):
    passage = Passage("a.txt", "", "The mill closed. \nIt was sold\nin spring. Nobody came.", line=7)
    start = passage.text.index(part)
    source = passage.quote(start, start + len(part))
    assert (source.path, source.line, source.quote) == ("a.txt", line, quote)


def test_passages_of_wrapped_prose_are_short_and_end_with_a_sentence(tmp_path):
    prose = " ".join(
        f"On crossing {day} the morning ferry carried Dr. Vane towards the northern quay."
        for day in range(600)
    )
    *found, _ = passages(tmp_path, "log.txt", textwrap.fill(prose, 70))
    assert all(100 <= len(passage.text.split()) <= 150 for passage in found)
    assert all(passage.text.endswith("quay.") for passage in found)


@pytest.mark.parametrize("space", ["\u00a0", "\u202f", "\u3000"])
def test_wide_spaces_do_not_upset_the_sentence_splitter(space, capfd):
    found = sentences(f"It is set out in annexe B{space}. The deposit was paid. It rained.")
    assert found[-1] == "It rained." and capfd.readouterr().err == ""


def test_a_panic_of_the_splitter_leaves_the_text_whole(monkeypatch):
    def panic(*_):
        raise type("PanicException", (BaseException,), {})

    monkeypatch.setattr("collab_cli.documents.sentences.get_sentence_boundaries", panic)
    assert sentences("It rained. It poured.") == ["It rained. It poured."]


def test_chinese_passages_have_fewer_characters(tmp_path):
    found = passages(tmp_path, "a.txt", "今天渡轮因为大雾没有开。" * 300)
    assert all(len(passage.text) <= 370 and passage.text.endswith("。") for passage in found)


PIECES = [
    "\n",
    "\n\n",
    " ",
    "\t",
    "# ",
    "- ",
    "```",
    "---",
    ". ",
    "Word",
    "é😀",
    "雨。",
    '"',
    "\x0c",
    "\u2028",
    "\x1c",
]
RUNS = st.lists(
    st.tuples(st.lists(st.sampled_from(PIECES), max_size=6), st.sampled_from([1, 1, 1, 40, 900])), max_size=12
)


@given(RUNS, st.sampled_from(["a.txt", "a.md", "a.py", "a.csv", "a.jsonl"]))
def test_quotes_are_verbatim_at_their_line_and_leave_nothing_out(runs, name):
    text = "".join("".join(pieces) * times for pieces, times in runs)
    text += "end"
    found = [p for part in formats.read(BytesIO(text.encode()), name, print) for p in split(part, name)]
    line_of_each_character = [
        number for number, line in enumerate(text.split("\n"), 1) for _ in "".join(line.split())
    ]
    read = ""
    for line, quote in quotes(found):
        assert quote and line == line_of_each_character[len(read)]
        read += quote.replace(" ", "")
    assert read == "".join(text.split())
    assert all(len(passage.text) <= 1100 for passage in found)


def test_restructured_text_is_split_at_its_titles(tmp_path):
    text = (
        "=====\nGuide\n=====\n\nHello.\n\n``pop``\n*******\n\nTakes one.\n\n----\n\nMore.\n\nEnd\n***\nBye.\n"
    )
    found = [(passage.title, passage.line) for passage in passages(tmp_path, "guide.rst", text)]
    assert found == [
        ("guide.rst > Guide", 1),
        ("guide.rst > Guide > pop", 7),
        ("guide.rst > Guide > End", 16),
    ]


def test_restructured_text_is_split_at_what_it_describes(tmp_path):
    text = (
        "Guide\n=====\n\n.. class:: Queue(size)\n\n   Holds items.\n\n   .. method:: pop()\n\n"
        "      Takes one.\n\n   It is fair.\n\n.. note:: Bye.\n"
    )
    found = {
        one.text.strip().splitlines()[-1].strip(): one.title for one in passages(tmp_path, "a.rst", text)
    }
    assert found == {
        "Holds items.": "a.rst > Guide > Queue",
        "Takes one.": "a.rst > Guide > Queue > pop",
        "It is fair.": "a.rst > Guide > Queue",
        ".. note:: Bye.": "a.rst > Guide",
    }
