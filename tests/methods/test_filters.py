import pytest
from hypothesis import given
from hypothesis import strategies as st

from collab_cli.methods.self_collab.filters import Filter

CURIE = "Where was Marie Curie born in 1867?"
CLOZE = "Paris is the capital of [MASK]."
FRENCH = "Quelle est la capitale de l'Australie ?"
JAPANESE = "オーストラリアの首都はどこですか？"
LOWER = "who wrote the novel middlemarch?"


@pytest.mark.parametrize(
    ("original", "text", "reason"),
    [
        (CURIE, "In which city was Marie Curie born in 1867?", None),
        (CURIE, "where was Marie Curie born, in 1867", "duplicate"),
        (CURIE, "Where was Marie Curie's born in 1867?", "near-duplicate"),
        (CURIE, "...", "empty"),
        (CURIE, 'Question: "Which city saw Marie Curie born in 1867?"', "ill-formed"),
        (CURIE, "What is the birthplace of Marie Curie?", "loses the number 1867"),
        (CURIE, "Where was Marie Curie born on 7 November 1867?", "invents the number 7"),
        (CURIE, "Where was the scientist born in 1867?", "loses the name Marie"),
        (CURIE, "Where was Maria Curie born in 1867?", "invents the name Maria"),
        (CURIE, "Where wasn't Marie Curie born in 1867?", "invents a negation"),
        (CURIE, "When in 1867 was Marie Curie born?", "asks for a time, not a place"),
        (CURIE, "Marie Curie was born at home in 1867.", "answers the question"),
        (CURIE, "In 1867 Marie Curie was born where? At home.", "answers the question"),
        ("Which metal is not solid?", "Name a metal that is solid.", "loses a negation"),
        ("Who owns 1,000 of Rome's flats?", "1000 flats in Rome belong to whom?", None),
        (CLOZE, "[MASK] has Paris as its capital.", None),
        (CLOZE, "Paris is the chief city of the country.", "loses [MASK]"),
        (CLOZE, "[MASK] is the capital of [MASK].", "invents a [MASK]"),
        (CLOZE, "This city is the capital of [MASK].", "loses the name Paris"),
        (FRENCH, "Quelle ville sert de capitale à l’Australie ?", None),
        (FRENCH, "What is the capital of Australia?", "invents the name Australia"),
        ("Kuka kirjoitti Kalevalan?", "Kenen teos on Kalevalan runoelma?", None),
        (JAPANESE, "どの都市がオーストラリアの首都ですか。", None),
        (JAPANESE, "オーストリアの首都はどこでしょうか？", "invents the name オーストリア"),
        (JAPANESE, "オーストラリアの首都はシドニーです。", "invents the name シドニー"),
        ("日本の首都はどこですか？", "What is the capital?", "changes the language"),
        ("日本の首都はどこですか？", "中国の首都はどこですか？", "loses the subject"),
        ("日本の首都はどこですか？", "日本の首都は東京です。", "answers the question"),
        (LOWER, "Who is the author of the novel Middlemarch?", None),
        ("who wrote middlemarch", "Who is the author of Middlemarch?", None),
        ("Whats the capital of Peru", "Which city is Peru's capital?", None),
        ("Hi, who wrote Emma?", "Who is the author of Emma?", None),
        ("Wer schrieb Faust?", "Wer ist der Autor von Faust?", None),
        ("Wer schrieb Faust?", "Wer ist der Autor von Hamlet?", "loses the name Faust"),
        (LOWER, "Who is the author of the book?", "loses the subject"),
    ],
)
def test_reasons(original, text, reason):
    assert Filter(original, strict=True).fault(text, [original]) == reason


def test_the_papers_filter_checks_only_form_duplicates_and_numbers():
    paper = Filter(CURIE, strict=False)
    assert paper.fault("When was Maria born in 1867?", [CURIE]) is None
    assert paper.fault("Where was Marie Curie born?", [CURIE]) == "loses the number 1867"
    assert paper.fault("Where in 1867 was", [CURIE], finished=False) == "does not end"


@given(st.lists(st.sampled_from([*CURIE.split(), "1,867", "Warsaw", "not", "no.", "[MASK]", "18", "city."])))
def test_a_paraphrase_is_cancelled_only_if_it_would_be_rejected(words):
    text, judge = " ".join(words), Filter(CURIE, strict=True)
    if any(judge.doomed(text[:end]) for end in range(len(text) + 1)):
        assert judge.fault(text, [CURIE])
