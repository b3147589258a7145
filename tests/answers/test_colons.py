"""A colon that begins an answer is part of it; one that introduces the answer is not."""

import pytest

from collab_cli.answers import extract


@pytest.mark.parametrize("answer", [":wq", "::1", ":%s/a/b/g"])
@pytest.mark.parametrize(
    "form",
    [
        "{}",
        "The answer is {}.",
        "The answer is: {}",
        "**Answer:**\n{}",
        "The answer is **{}**",
        "Answer: `{}`",
    ],
)
def test_an_answer_keeps_its_colons(form, answer):
    assert extract(form.format(answer), "text") == answer


@pytest.mark.parametrize("rest", [":Paris", ": Paris", " : Paris", ":\n\nParis", "**: Paris", " :**Paris**"])
def test_the_colon_of_a_statement_is_left_out(rest):
    assert extract(f"The answer is{rest}", "text") == "Paris"
