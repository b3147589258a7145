import json
import math

import pytest

PATH = "/v1/systemone"
# What follows "Answer: ", where each byte is a token.
SHARES = {"y": 0.4, "n": 0.1, "a": 0.1, "b": 0.3, "c": 0.1}
CHOICE = {"type": "choice", "instructions": "Which?", "criteria": {"account": "Login", "bug": None}}
NOUL = {"type": "noul", "instructions": {"ask": "Refund?"}, "criteria": {"true": "It is wanted"}}
SCORE = {"type": "score", "instructions": "How urgent?", "criteria": ["calm", "afraid", "burning"]}
ASKED = {"model": "tiny", "state": "I was charged twice.", "questions": {"q": CHOICE}}


@pytest.fixture(scope="module")
def served(serving):
    with serving({" ": SHARES}) as server:
        yield server


def decided(served, **body):
    response = served.call(PATH, ASKED | body)
    assert response.status == 200, response.body
    return json.loads(response.body)


def about(value):
    return pytest.approx(value, abs=0.01)


def concentration(*shares):
    return about(1 + sum(share * math.log(share) for share in shares) / math.log(len(shares)))


def test_each_type_of_question_has_its_answer(served):
    questions = {"team": CHOICE, "refund": NOUL, "urgency": SCORE}
    reply = decided(served, state={"ticket": "Twice é"}, questions=questions, keep_alive="5m")
    assert (reply["model"], set(reply["usage"])) == ("tiny", {"input_tokens", "output_tokens"})
    assert reply["answers"] == {
        "team": {
            "type": "choice",
            "choice": "bug",
            "probabilities": about({"account": 0.25, "bug": 0.75}),
            "confidence": concentration(0.25, 0.75),
        },
        "refund": {"type": "noul", "noul": about(0.8)},
        "urgency": {
            "type": "score",
            "score": about(1.4),
            "legend": {"0": "calm", "1": "afraid", "2": "burning"},
            "probabilities": about({"0": 0.2, "1": 0.2, "2": 0.6}),
            "confidence": concentration(0.2, 0.2, 0.6),
        },
    }


def test_questions_share_the_work_on_their_state(served):
    def computed(state):
        return decided(served, state=state, questions={"a": CHOICE, "b": NOUL, "c": SCORE})["usage"]

    assert 900 < computed("x" * 1010)["input_tokens"] - computed("z" * 10)["input_tokens"] < 1100


def test_255_options_are_weighed_here_and_by_a_method(served):
    options = ["bug", *(f"a{number}" for number in range(254))]
    question = CHOICE | {"criteria": dict.fromkeys(options)}
    here = decided(served, questions={"q": question})["answers"]["q"]["probabilities"]
    collab = {"choices": options, "instruction": "Sort the ticket.", "effort": "low"}
    reply = served.chat("Charged twice", "tiny:auto", extra_body={"collab": collab})
    assert reply.choices[0].message.content == "bug"
    for probabilities in (here, reply.collab["probabilities"]):
        assert list(probabilities) == options
        assert (probabilities["bug"], sum(probabilities.values())) == (about(0.75), about(1))


@pytest.mark.parametrize(
    ("body", "param"),
    [
        ({"state": " "}, "state"),
        ({"state": 5}, "state"),
        ({"state": "a" * 5000}, "state"),
        ({"state": "a" * 2_000_000}, "state"),
        ({"images": ["AAAA"]}, "images"),
        ({"model": "tiny:sc"}, "model"),
        ({"questions": {}}, "questions"),
        ({"questions": dict.fromkeys(map(str, range(65)), NOUL)}, "questions"),
        ({"questions": {"q": NOUL | {"type": "guess"}}}, "questions.q"),
        ({"questions": {"q": NOUL | {"criteria": {"maybe": "?"}}}}, "questions.q"),
        ({"questions": {"q": CHOICE | {"criteria": {"only": None}}}}, "questions.q"),
        ({"questions": {"q": CHOICE | {"criteria": {"": None, "b": None}}}}, "questions.q"),
        ({"questions": {"q": SCORE | {"criteria": ["a", ""]}}}, "questions.q"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_question_that_cannot_be_put_is_named(served, body, param):
    response = served.call(PATH, ASKED | body)
    assert (response.status, json.loads(response.body)["error"]["param"][: len(param)]) == (400, param)


def test_no_requests_text_reaches_the_disk(served):
    def stored():
        return {path: path.stat().st_size for path in served.log.parent.rglob("*") if path.is_file()}

    served.chat("Warm up", "tiny:auto")
    before, secret = stored(), "A secret. " * 30
    decided(served, state=secret, questions={"q": CHOICE | {"instructions": secret}})
    messages = [{"role": "system", "content": secret}, {"role": "user", "content": secret}]
    served.chat(messages, max_tokens=1)
    served.chat(messages, "tiny:auto", extra_body={"collab": {"choices": ["a", "b"], "instruction": secret}})
    assert stored() == before
