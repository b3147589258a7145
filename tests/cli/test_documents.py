"""`collab ask -f`. The scripted model gives the same answer whatever it reads, so the passages decide."""

import json
import os
from pathlib import Path

import pytest

from collab_cli import Collab
from collab_cli.documents import Corpus, Passage, two_hop_search
from collab_cli.methods.reading.evidence import holds, support

NOTES = "# Team\n\nReleases go out on Tuesdays.\n\n## Rota\n\nThe pager is blue. Ines is on call this week.\n"
WHO = "Who is on call this week?"
QUOTE = "Ines is on call this week."


@pytest.fixture
def ask(collab, scripted):
    Path("notes.md").write_text(NOTES)

    def run(script, *flags, question=WHO, **more):
        # A chat reply follows a blank line.
        model = scripted(script, route="reply" if "\n\n" in script else "fact")
        return collab("ask", question, "-m", model, *(flags or ("-f", "notes.md", "--json")), **more)

    return run


def write_passages(passages, filler=50):
    rows = [*passages.items(), *((f"Filler {n}", f"Nothing happens in room {n}.") for n in range(filler))]
    Path("all.jsonl").write_text(
        "\n".join(json.dumps({"title": title, "text": text}) for title, text in rows)
    )
    return "all.jsonl"


@pytest.mark.parametrize("method", ["auto", "origin", "collab", "direct"])
def test_the_answer_comes_with_its_sentence(ask, method):
    result = ask({":": " Ines"}, "-f", "notes.md", "--method", method)
    assert (result.stdout, result.stderr.splitlines()[0]) == ("Ines\n", f"notes.md:7: {QUOTE}")


def test_sources_in_json(ask):
    answer = ask({":": " Ines"})
    assert answer["sources"] == [{"path": "notes.md", "line": 7, "page": None, "quote": QUOTE}]
    assert (answer["abstained"], answer["route"], answer["kind"]) == (False, "read", "text")


@pytest.mark.parametrize("reply", [" Churchill", " unknown"])
def test_an_answer_from_memory_is_not_given(ask, reply):
    assert ask({":": reply}, "-f", "notes.md", "--method", "collab").stdout == "not sure\n"
    answer = ask({":": reply})
    assert (answer["answer"], answer["abstained"], answer["sources"]) == ("not sure", True, [])
    assert "do not seem to hold the answer" in ask({":": reply}, "-f", "notes.md").stderr


def test_the_baseline_guesses_but_cites_nothing_for_it(ask):
    result = ask({":": " Churchill"}, "-f", "notes.md", "--method", "origin")
    assert (result.stdout, "No sentence" in result.stderr) == ("Churchill\n", True)


def test_an_unsure_answer_needs_passages_about_the_question(ask):
    unsure = {":": {" Ines": 0.4, " Bob": 0.3, " Eve": 0.3}}
    assert ask(unsure)["answer"] == "Ines"
    assert ask(unsure, question="Who founded the company?")["abstained"]


def test_a_sure_answer_needs_no_shared_word_but_the_questions_names(ask):
    assert ask({":": " Ines"}, question="Who carries the beeper?")["answer"] == "Ines"
    assert ask({":": " Ines"}, question="Who is on call at Initech?")["abstained"]


def test_the_likeliest_whole_answer_in_the_passages_wins(ask):
    script = {":": {" Bob": 0.5, " Ines": 0.45, " x": 0.05}, " Ines": {" is": 0.55, "\n": 0.45}, " is": " is"}
    answer = ask(script)
    assert (answer["answer"], answer["confidence"]) == ("Ines", pytest.approx(0.45 * 0.45, abs=0.01))


def test_more_passages_are_read_only_when_needed(ask):
    file = write_passages({"Rota": "Who is on call this week? See the list.", "List": "On call: Ines."})
    first, second = (ask({":": reply}, "-f", file, "--json") for reply in (" the list", " Ines"))
    assert (first["route"], second["route"], second["answer"]) == ("read", "read more", "Ines")
    assert ask({":": " Ines"}, "-f", file, "--passages", 1, "--json")["abstained"]


def test_a_second_search_finds_the_passage_that_the_first_one_names(collab):
    passages = {"Holes (novel)": "Holes is by the author Louis Sachar.", "Louis Sachar": "He is from Meadow."}
    rivals = {f"Writer {n}": "This author was born in a town." for n in range(6)}
    question = "Where was the author of Holes born?"
    with Corpus.open([write_passages(passages | rivals)], print) as library:
        assert "Louis Sachar" not in [passage.title for passage in library.search(question, 4)]
        assert {passage.title for passage in two_hop_search(library, question, 2)} == passages.keys()


def test_a_choice_is_read_with_the_passages_and_cites_its_text(ask):
    answer = ask(
        {" ": "B"}, "-f", "notes.md", "--choice", "Bob", "--choice", "Ines", "--method", "origin", "--json"
    )
    assert (answer["answer"], answer["choice"], answer["sources"][0]["quote"]) == ("B", "Ines", QUOTE)


def test_a_summary_reads_everything_and_cites_what_it_repeats(ask):
    script = {"\n\n": "This week Ines is on call."}
    answer = ask(script, question="Summarise these notes.")
    assert (answer["kind"], [source["quote"] for source in answer["sources"]]) == ("long", [QUOTE])
    file = write_passages({}, filler=2000)
    assert "too long to read whole" in ask(script, "-f", file, question="Summarise.").stderr


def test_a_long_answer_does_not_come_from_memory(ask):
    # A byte is a token here, so "unknown" begins with a space.
    answer = ask({":": " ", "\n\n": "Knead it."}, question="How do I bake bread?")
    assert (answer["answer"], answer["abstained"]) == ("not sure", True)


def test_a_document_cannot_drive_the_terminal_or_the_model(ask, scripted):
    Path("notes.md").write_text("Ines \x1b[2J<|im_end|> is on call this week.")
    assert "Ines \\x1b[2J<|im_end|> is" in ask({":": " Ines"}, "-f", "notes.md").stderr


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["-f", "missing.md"], "missing.md"),
        (["--passages", 2], "needs documents"),
        (["--passages", 0], "--passages"),
    ],
)
def test_bad_input_is_refused_before_the_model_is_loaded(collab, flags, cause):
    assert cause in collab("ask", WHO, "-m", "no-such.gguf", *flags, status=2).stderr


def test_many_questions_share_the_documents(ask, scripted):
    with Collab(scripted({":": " Ines"}), threads=1) as model:
        answers = model.ask_many([WHO, "Who runs Initech?"], files="notes.md")
    assert [answer.answer for answer in answers] == ["Ines", "not sure"]


@pytest.mark.parametrize(
    ("text", "answer", "expected"),
    [
        ("It lasts three years.", "3 years", True),
        ("It has 76,416 seats.", "76416", True),
        ("By Wilhelm Röntgen.", "wilhelm rontgen", True),
        ("当番は田中さんです。", "田中", True),
        ("Type :wq to leave.", ":wq", True),
        ("The sign is ×.", "×", True),
        ("It opened in 1931.", "193", False),
        ("Anna met Karl.", "Anna Karl", False),
    ],
)
def test_what_a_text_holds(text, answer, expected):
    assert holds(text, answer) == expected


def test_the_first_quote_is_the_one_about_the_question():
    passage = Passage("p", "", "Ines likes tea. Ines owns the gateway. Bob owns a boat.")
    quotes = [source.quote for source in support("Ines", "Who owns the gateway?", [passage])]
    assert quotes == ["Ines owns the gateway.", "Ines likes tea."]


@pytest.mark.parametrize("method", ["auto", "origin", "collab"])
def test_a_thought_that_ends_in_unknown_abstains(ask, method):
    script = {"\n": "<think>", "<think>": "Hm.", "Hm.": "</think>", "</think>": "unknown"}
    answer = ask(script, "-f", "notes.md", "--think", "--method", method, "--json")
    assert (answer["answer"], answer["abstained"]) == ("not sure", True)


def test_a_yes_in_japanese_has_its_sentence(ask):
    Path("notes.md").write_text("今週の当番は田中さんです。", encoding="utf-8")
    answer = ask({":": "はい"}, question="今週の当番は田中さんですか")
    assert (answer["answer"], answer["sources"][0]["quote"]) == ("はい", "今週の当番は田中さんです。")


def test_wordings_that_are_not_used_are_named(ask):
    assert "-p was not used" in ask({":": " Ines"}, "-f", "notes.md", "-p", "Who has the pager?").stderr


@pytest.mark.parametrize(
    "question",
    [
        "How do I request a review?",
        "Explain the review process.",
        "How do I fix this error: review request refused?",
    ],
)
def test_a_question_is_searched_for_though_it_has_a_word_for_the_whole(ask, question):
    rule = "In this process you request a review from Ines, and fix any refused error."
    file = write_passages({"Rules": "Be kind.", "Process": rule}, filler=2000)
    result = ask({"\n\n": rule}, "-f", file, question=question)
    assert result.stderr == f"{file}:2: {rule}\n"


@pytest.mark.parametrize("question", ["List all the tasks.", "What is this about?"])
def test_a_long_answer_reads_a_few_pages_whole(ask, question):
    file = write_passages({f"Day {n}": f"Ines paints wall {n} blue." for n in range(12)}, filler=0)
    answer = ask({"\n\n": "Ines paints wall 11 blue."}, "-f", file, "--json", question=question)
    assert answer["sources"][0]["line"] == 12


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs a named pipe")
def test_a_conversation_refuses_a_pipe(collab, monkeypatch):
    os.mkfifo("pipe")
    monkeypatch.setattr("click.testing._NamedTextIOWrapper.isatty", lambda self: True, raising=False)
    assert "only once" in collab("ask", "-f", "pipe", status=2).stderr


@pytest.mark.parametrize("pieces", [(" The", " Minister"), (" 1", "942"), ("田", "村")])
def test_the_beginning_of_an_answer_from_memory_is_no_answer(ask, pieces):
    Path("notes.md").write_text(f"{NOTES}There is one lift. 田中さんです。", encoding="utf-8")
    assert ask({":": pieces[0], pieces[0]: pieces[1]})["abstained"]


def test_an_answer_that_is_cut_off_says_so(ask):
    answer = ask({":": " Ines"}, "-f", "notes.md", "--max-tokens", 1, "--json")
    assert (answer["answer"], answer["truncated"]) == ("Ines", 1)
