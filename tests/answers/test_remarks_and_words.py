"""Remarks after an answer, loops of statements, and numbers in words. A model wrote these cases."""

import pytest

from collab_cli.answers import extract, score

READINGS = {
    ("text", "Lima"): [
        "The answer is Lima. I am sure the answer is right.", "Lima. I am sure the answer is right.",
        "Answer: Lima\nThe answer is definitely accurate.", "The answer is Lima. The answer is well known.",
        "The answer is Lima. I am sure the answer is true.",
        "The capital is **Lima**. I believe the answer is right.",
        "The answer is Lima. The answer is short. I trust the answer is useful.",
        "Die Antwort ist Lima. Ich bin sicher, die Antwort ist richtig.",
        "La réponse est Lima. Je pense que la réponse est bonne.",
        "La respuesta es Lima. Creo que la respuesta es acertada.",
        "A resposta é Lima. Tenho certeza de que a resposta é boa.",
        "La risposta è Lima. Sono certo che la risposta è giusta.",
        "Het antwoord is Lima. Ik denk dat het antwoord is gecontroleerd.",
        "The answer is Cusco. On reflection, the answer is Lima.",
        "The answer is Cusco. I now think the answer is Lima. I am sure the answer is right.",
    ],
    ("text", "北京"): ["答案是北京。我确信答案是正确的。", "答案是上海。不对，答案是北京。"],
    ("text", "zinc"): [
        "The answer is zinc. I am confident that the answer is sound.",
        "The answer is zinc. The answer is right.", "The answer is tin. On reflection, the answer is zinc.",
        "The answer is tin. Only zinc coats steel, and I think the answer is zinc.",
        "The answer is Sn. Wait, I think the answer is zinc.", "Steel is coated with it. The answer is zinc.",
        "Sure! I think the answer is zinc.", "The answer is tricky. I think the answer is zinc.",
        "Answer: Steel is dipped in a metal. The answer is zinc.",
    ],
    ("text", "right"): [
        "The answer is right.", "Most people write with that hand. The answer is right.",
        "The answer is left. No, wait, the answer is right.",
    ],
    ("text", "no"): [
        "The answer is no. I am sure the answer is right.", "The answer is Yes. I now see the answer is no.",
    ],
    ("number", "18"): [
        "The answer is 18. The answer is 100% correct.", "The answer is 18. The answer is one that holds.",
        "achtzehn", "La respuesta es dieciocho.", "The answer is eighteen cents.",
    ],
    ("number", "3.5"): [
        "Three point five", "The answer is three point five litres.", "3 point 5", "trois virgule cinq",
        "Die Antwort ist drei Komma fünf.", "tres coma cinco", "three and one half",
    ],
    ("number", "0.25"): ["zero point two five", "zero point twenty-five", "Point two five", "one quarter"],
    ("number", "-3.14"): ["The answer is minus three point one four."],
    ("number", "3500000"): ["three point five million", "The answer is 3 point 5 million."],
    ("number", "500000"): ["half a million"],
    ("number", "5/7"): ["five sevenths", "The answer is five-sevenths."],
    ("number", "205"): ["doscientos cinco", "zweihundertfünf", "deux cent cinq", "two hundred and five"],
    ("number", None): [
        "The answer is nineteen eighty-four.", "one two three", "It happened once.", "Millions of them.",
        "The twenty-third.", "The answer is one of them.",
    ],
    ("choice", "A"): [
        "The answer is A. I am sure the answer is right.",
        "It turns. The answer is (A).\n" + "The answer is ...\n" * 40,
        "Port.\nThe answer is (A).\nThe answer is (B).\nThe answer is (C).\nThe answer is (B).\nThe ans",
        "The answer is (D).\n\nThe answer is (B).\n\nThe answer is (C).\n\nThe answer is (A).",
        "It is port. Port is left. The answer is A.\n\nAll the answers together:\nThe answer is D.",
        "It is up. Or so. The answer is C.\n\nWait, that is wrong:\nThe answer is A.",
        "It is up. Or so. The answer is C.\n\nFinal answer:\nThe answer is A.",
        "It is up. Or so. The answer is C.\n\nA second look:\nPort is left.\nThe answer is A.",
        "It is up. Or so. The answer is C.\n\nA second look:\nThe answer is A, because port is left.",
        "The answer is not B.\nThe answer is not C.\nThe answer is not D.\nThe answer is A.",
    ],
    ("choice", "B"): ["The answer is right.", "The answer is A. Actually, the answer is right."],
}  # fmt: skip


@pytest.mark.parametrize(
    ("kind", "answer", "output"), [(*key, output) for key, outputs in READINGS.items() for output in outputs]
)
def test_readings(kind, answer, output):
    assert extract(output, kind, ["left", "right", "up", "down"]) == answer


def test_a_letter_needs_no_space_before_its_option():
    assert score("B)iron", ["(B)"], "text").correct
