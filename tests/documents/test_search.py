from pathlib import Path

import pytest
from documents.made import opened, write
from hypothesis import given
from hypothesis import strategies as st

from collab_cli.documents import Corpus, Passage, terms, two_hop_search
from collab_cli.documents.retrieval import Mentions, comparing_search

PASSAGES = {
    "ferry": "The ferries were running late.",
    "cafe": "Café Zürich opens at nine.",
    "band": "The Who",
    "code": "def loadConfig(max_retries): pass",
    "zh": "北京是中国的首都。我的猫很胖。",
    "ja": "東京タワーの高さは333メートルです。",
    "ko": "서울은 한국의 수도입니다.",
    "ru": "Паром отходит утром.",
    "hi": "नौका सुबह चलती है।",
}


@pytest.fixture(scope="module")
def library():
    with Corpus.of([("", text) for text in PASSAGES.values()], "row 1") as made:
        yield made


@pytest.mark.parametrize(
    ("query", "name"),
    [
        ("Which ferry runs?", "ferry"),
        ("ZURICH cafe\u0301", "cafe"),
        ("the who", "band"),
        ("where is the config loaded", "code"),
        ("loadConfig", "code"),
        ("max retries", "code"),
        ("中国的首都是哪里？", "zh"),
        ("猫", "zh"),
        ("ﾀﾜｰは何ﾒｰﾄﾙ", "ja"),
        ("３３３", "ja"),
        ("한국 수도는?", "ko"),
        ("ПАРОМ", "ru"),
        ("नौका", "hi"),
        ('ferry" OR NOT (title:* NEAR/2 ^\0\ud83d', "ferry"),
        pytest.param(" ".join(f"w{number}" for number in range(50_000)) + " ferry?", "ferry", id="long"),
    ],
)
def test_the_passage_is_found(library, query, name):
    assert library.search(query, 1)[0].text == PASSAGES[name]


@given(st.text(st.characters() | st.sampled_from("\"'*():^-+ ")))
def test_any_text_is_found_by_itself(text):
    with Corpus.of([("", text), ("", "other")], "row 1") as library:
        found = [passage.text for passage in library.search(text, 10)]
    assert not terms(text) or text.strip().encode(errors="replace").decode() in found


def test_nothing_is_found_without_a_shared_word(library):
    assert (
        library.search("Who is the albatross?", 3)
        == library.search("?", 3)
        == library.search("ferry", 0)
        == []
    )


def test_scores_mean_something_in_a_library_of_two():
    with Corpus.of([("", "The ferry is late."), ("", "The ferry is blue.")], "row 1") as library:
        blue, late = library.matching("blue ferry", 5)
    # Both are of average length, so a word scores its weight: log(1 + (2 - n + 0.5) / (n + 0.5)).
    assert (late.score, blue.score) == pytest.approx((0.1823, 0.1823 + 0.6931), abs=1e-3)


def test_a_title_that_the_question_names_comes_first():
    passages = [
        ("Marrowfen Quay Museum Shop", "Marrowfen Quay sells maps."),
        ("Marrowfen Quay", "It was built of stone."),
    ]
    with Corpus.of([*passages, ("Mill", "It closed.")], "row 1") as library:
        assert library.search("How old is Marrowfen Quay?", 1)[0].title == "Marrowfen Quay"


def test_a_passage_is_the_same_whichever_search_found_it(library):
    assert len({*library.search("ferry", 1), *library.search("late ferry", 1), next(library.passages())}) == 1


def test_terms_are_stemmed_content_words():
    assert terms("Who was running the Café's ferries?") == ["run", "cafe", "ferri"]


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("Who is on call this week?", "Odalys Brightwater"),
        ("What does error E27 mean?", "salt"),
        ("How much can I claim for meals?", "38 euros"),
        ("Why could passengers not buy tickets on 3 March?", "expired certificate"),
    ],
)
def test_the_samples_answer_their_questions(question, answer):
    with opened(Path(__file__).parents[2] / "samples" / "documents") as (library, notices):
        assert answer in library.search(question, 1)[0].text
    assert notices == []


@pytest.mark.parametrize(
    ("codes", "typed"),
    [
        ([f"{team}-{number}" for team in ("OPS", "NET", "LAB") for number in range(401, 406)], str),
        (["NET-405", "NET-450", "OPS-405"], lambda code: code.replace("-", " ").lower()),
        (["NET-405", "NET-4050", "OPS-405"], lambda code: code.replace("-", "")),
        (["v2.1.3", "v3.1.2", "v2.1", "v1.2", "v2.13", "v21.3", "v2.1.30"], lambda code: code[1:]),
        (["2031-03-04", "2031-04-03", "2031-03-03"], str),
    ],
)
def test_a_code_comes_before_its_near_misses(codes, typed):
    texts = [f"Item {code} is about the ramp. Its owner is Perrin." for code in codes]
    texts[0] = f"{codes[0]} was raised one wet morning by the clerk of the northern quay, who then left."
    with Corpus.of([("", text) for text in texts], "row 1") as corpus:
        found = [two_hop_search(corpus, f"Who is the owner of {typed(code)}?", 3)[0].text for code in codes]
    assert found == texts


@pytest.mark.parametrize("name", ["notes.md", "notes.html", "notes.jsonl"])
@pytest.mark.parametrize("paths", [["."], ["Alder", "Hazel", "Ivy"]])
def test_a_folder_s_name_is_searched(tmp_path, name, paths):
    content = {"html": "<title>Notes</title>{}", "jsonl": '{{"title": "Notes", "text": "{}"}}', "md": "{}"}
    texts = {
        "Alder": "The account manager is Perrin.",
        "Hazel": "Linnea has it.",
        "Ivy": "The account is shut.",
    }
    write(tmp_path, {f"{key}/{name}": content[name[6:]].format(text) for key, text in texts.items()})
    with opened(*(tmp_path / path for path in paths)) as (corpus, _):
        assert two_hop_search(corpus, "Who has the account of Hazel?", 2)[0].text == texts["Hazel"]


def test_a_version_finds_the_heading_that_has_it():
    notes = {"1.0.1 - 2024-01-23": "Fixed a crash. " * 20, "1.1.0 - 2024-01-01": "Mends 1.0.1."}
    with Corpus.of(list(notes.items()), "log") as corpus:
        assert corpus.search("When was 1.0.1?", 1)[0].title == "1.0.1 - 2024-01-23"


def test_a_part_of_an_identifier_names_no_definition():
    raising = Passage("a.py", "a.py > check", "raise ValueError(LoadError)")
    led_to = [
        Mentions(raising).lead_to(Passage("b.py", f"b.py > {name}", "")) for name in ("Error", "LoadError")
    ]
    assert led_to == [False, True]


def test_each_of_two_things_that_are_compared_comes_first():
    texts = {f"Ely College {n}": "Ely College, Ely College is large." for n in ("Hall", "Park", "Press")}
    texts |= {"Ely College": "It is large.", "York College": "A school. " * 30}
    with Corpus.of(list(texts.items()), "all") as corpus:
        found = comparing_search(corpus, "Are Ely College and York College both large?", 2)
        assert {one.title for one in found} == {"Ely College", "York College"}


def test_a_raised_digit_does_not_join_a_number():
    assert terms("250¹ m²") == ["250", "1", "m2"]


def test_words_in_one_sentence_beat_words_that_are_scattered():
    scattered = "The boat is red. Every boat has a flag. Hire ends at six. Hire is easy. The fee is small."
    together = "We sell maps, tea and cake by the lake on most days in summer. The fee for boat hire is 9."
    with Corpus.of([("", scattered), ("", together)], "row 1") as library:
        assert library.matching("boat hire fee", 1)[0].text == scattered
        assert library.search("boat hire fee", 1)[0].text == together


@pytest.mark.parametrize("name", ["Queue.pop", "Queue::pop"])
def test_a_qualified_name_finds_its_own_definition(tmp_path, name):
    code = (
        "class Queue:\n    def pop(self):\n        return self.items.take(first=True, wait=False)\n\n"
        'class SafeQueue:\n    def pop(self):\n        """Pop from the queue."""\n'
    )
    (tmp_path / "queues.py").write_text(code)
    with Corpus.open([tmp_path], print) as library:
        assert two_hop_search(library, f"Is {name} atomic?", 1)[0].title.endswith("> Queue > pop")
        assert library.matching(f"Is {name} atomic?", 1)[0].title.endswith("> SafeQueue > pop")


@pytest.mark.parametrize(("typed", "first"), [("drain()", "drain"), ("`drain`", "drain"), ("drain", "close")])
def test_a_word_that_is_typed_as_code_finds_its_definition(tmp_path, typed, first):
    code = 'def drain():\n    return take(True)\n\ndef close():\n    """Blocks until the drain is done."""\n'
    (tmp_path / "queues.py").write_text(code + "".join(f"\ndef f{n}():\n    pass\n" for n in range(9)))
    with Corpus.open([tmp_path], print) as library:
        assert library.search(f"Does {typed} block?", 1)[0].title.endswith(first)


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("Saalmiete", ["Den Saal kann man mieten."]),
        ("kündige", ["Die Kündigung geht per Brief."]),
        ("книгу", ["Книга лежит на столе."]),
        ("control", []),
        ("Saalbestuhlungsplan", []),
    ],
)
def test_a_word_that_the_documents_lack_is_found_by_its_other_forms(query, found):
    texts = [
        "Den Saal kann man mieten.",
        "Die Kündigung geht per Brief.",
        "Книга лежит на столе.",
        "contradict",
    ]
    with Corpus.of([("", text) for text in texts], "row 1") as library:
        assert [passage.text for passage in library.search(query, 4)] == found


def test_the_word_itself_goes_before_another_form():
    with Corpus.of([("", "Kündigung"), ("", "Garten"), ("", "Wasser")], "row 1") as library:
        assert [passage.text for passage in library.search("kündige Garten", 4)] == ["Garten", "Kündigung"]
