"""Further cases of each group in cases.jsonl."""

import pytest

from collab_cli.answers import extract, score, vote

METALS = ["copper", "iron", "zinc", "tin"]

READINGS = {
    ("text", "Oslo"): [
        "**Oslo** is the capital of Norway.", "The capital of **Norway** is **Oslo**.",
        "Norway is governed from **Oslo**, a city on a fjord. It is large.", "It is **Oslo**.\n\nEnjoy!",
        "The answer is Oslo. The answer is based on a map.",
        "Answer: Oslo\nLet me know if this answer is wrong.",
        "The answer is Oslo. I hope the answer is clear.", "Oslo\n\nMy answer is based on what I recall.",
        '```json\n{\n  "reasoning": "The answer is not Bergen.",\n  "finalAnswer": "Oslo"\n}\n```',
        "{'answer': 'Oslo', 'sure': True}", '{"result": "Oslo"}',
        '{"answer": ["Oslo"]}', '{"answer": "Osl\\u006f"}',
        "<output>Oslo</output>", "[ANSWER]Oslo[/ANSWER]", "<answer>The answer is Oslo</answer>",
        "<|begin_of_box|>Oslo<|end_of_box|>", "<|START_RESPONSE|>Oslo<|END_RESPONSE|>",
        "◁think▷The answer is Bergen.◁/think▷Oslo", "<reasoning>The answer is Bergen.</reasoning>Oslo",
        "analysisThe answer is Bergen.assistantfinalOslo", "Oslo<｜end▁of▁sentence｜>",
        "Oslo<turn|>", "Oslo<|eom_id|>",
        "Oslo<|END_OF_TURN_TOKEN|>",
        "Oslo<|im_start|>user",
        "La respuesta es Oslo.",
        "Ответ: Oslo", "A resposta é Oslo.", "정답은 Oslo입니다.",
        "Oslo\n\nQuestion: And Spain?\nAnswer: Madrid", "Oslo\n\nContext: The answer is Madrid.",
    ],
    ("text", "] )"): ["So the answer is ] ).", "] )", "Answer: ] )", 'The answer is "] )".', "Answer: `] )`"],
    ("text", "} ] >"): ["So the answer is } ] >.", "Answer: } ] >"],
    ("text", "> }"): ["So the answer is > }.", "Answer:\n> }"],
    ("text", "since 2007"): ["The answer is since 2007."],
    ("text", "valid"): ["Both premises hold. So the answer is valid."],
    ("text", "}"): ["So the answer is }."],
    ("text", "x - y"): ["The answer is x - y.", "The answer is $x - y$, as shown."],
    ("number", "18"): [
        "She earns $18.\n\nVerification:\n18 / 2 = 9", "She earns $18. Let's check: 18 / 2 = 9.",
        "So 18 remain.\nNote: 2 were broken.", "Note: each costs 2.\nShe pays 18.",
        "She has 9.\nCheck: 9 is odd.\nSo she earns 18.", '{"final_answer": "18", "steps": 3}',
        '{"answer": "$18", "confidence": 0.9}', "<final_answer>18</final_answer> in 2 steps",
        "It is 18, rounded to 2 significant figures.", "The answer is 18 (to 1 d.p.)",
        "Die Antwort lautet 18, bei 2 Tagen.", "La risposta è 18. Sono 2 giorni.", "Ответ: 18 за 2 дня",
        "The answer is 18.\n\n**Problem 2:** Add.\nThe answer is 7.",
        "Antwort: 18\n\nFrage: 3 + 4?\nAntwort: 7",
        "答えは18です。\n問題：3+4は？\n答えは7です。",
        "Take these.\nQ: (1, 11)\nR: (1, 29)\nThe distance is 18.",
        "We name a point.\nQ: the midpoint\nThe answer is 18.",
        "Let us restate it.\n\nProblem: add 9 and 9.\nSo 18.",
        "18, because she sells all of the", r"\boxed{18^\circ}", r"\boxed{18\,\text{m/s}}", r"\boxed{18\%}",
        "The answer is 18 m/s.", r"\boxed{18^{\text{th}}}", r"\boxed{9 \times 2 = 18}", "The answer is 18!",
        r"So there are 18 values of $x^y$.", r"\boxed{18} or \boxed{18}",
        "The answer is 18 km.", "The answer is 18m.",
        "The total is 9 + 9 = <<9+9=18>>18",
    ],
    ("number", "2500000"): [
        "£2.5m", "The answer is 2.5M.", "$2,500K", "2,5 Millionen",
        "250萬", "250만", "2,5 milhões", "两百五十万",
    ],
    ("number", "3000000000"): ["It cost $3B.", "3 mil millones", "30亿", "3 Mrd"],
    ("number", "0.5"): ["The answer is 0.5M.", "答案是2分之1", "答案是零点五", '{"answer": "\\frac{1}{2}"}'],
    ("number", "3.5"): ["The answer is 3 and a half.", "She has 9. To verify the sum, we add. She gets 3.5."],
    ("number", "infinity"): ["The answer is infinity. There are 7 terms."],
    ("number", "-5"): ["答案是负五", "答案为负5"],
    ("number", None): [
        "The answer is 5 feet 3 inches.", "It takes 2 hours and 30 minutes.", "The answer is 2h30m.",
        "答案是2小时30分钟", "The answer is 3 and 5.", "With 4 sides, the length is 6 sqrt(3) meters.",
        "With 4 sides, it takes 2π seconds", "She sells 9 eggs and then", "We get 16 - 7 = 9, so 9 * 2 =",
        "1. Add 7 and 10.\n2. Then take 17 +", "The answer is 6 sqrt(3) meters.", '{"answer": null}',
    ],
    ("choice", "B"): [
        "A: Magnets hold it. So B.", "Answer: B\n\n\\boxed{C = 2A}", "Answer: B\n\n\\boxed{5 A}",
        "Decision: B. I excluded A and C.", "I ruled out A, C and D, leaving B.",
        "A. copper ❌\nB. iron ✅\nC. zinc ❌",
        "A) copper - incorrect\nB) iron - correct\nC) zinc - incorrect",
        "所以选B，A不对。", "选项B正确，C错误。", "La respuesta correcta es la B. La A es falsa.", "Ответ: B",
        "정답은 B입니다.", "B ist richtig. A ist falsch.", r"\boxed{\textbf{(B)}\ 2\pi}",
    ],
    ("choice", None): [
        "Answer: B C D", "Answer: A + C", "Die Antwort ist A und C.", "La respuesta es A y C.", "答案是A或C",
        r"\boxed{A} and \boxed{C}", "We go in order. Option A is copper, a metal often used",
        "First we take A, and",
    ],
}  # fmt: skip


@pytest.mark.parametrize(
    ("kind", "answer", "output"), [(*key, output) for key, outputs in READINGS.items() for output in outputs]
)
def test_readings(kind, answer, output):
    assert extract(output, kind, METALS) == answer


@pytest.mark.parametrize("choices", [["A. tin", "B. iron"], ["a) tin", "b) iron"], ["A: tin", "B: iron"]])
def test_options_may_carry_their_letters(choices):
    assert extract("It is iron.", "choice", choices) == "B"


def test_an_initial_is_no_letter_of_an_option():
    assert extract("The answer is Lincoln.", "choice", ["A. Lincoln", "G. Washington"]) is None


@pytest.mark.parametrize(
    ("output", "gold"),
    [
        ("The answer is B. iron", "B"), ("Option B", "(B)"), ("[B] iron", "b"), ("B: iron", "(B)"),
        ("JRR Tolkien", "J. R. R. Tolkien"),
        ("J R R Tolkien", "J.R.R. Tolkien"), ("A.A. Milne", "A. A. Milne"),
        ("a T cell", "T cell"), ("4th of May 1931", "May 4, 1931"), ("1931-05-04", "4 May 1931"),
        ("Sept. 04, 1931", "4 September 1931"), ("b-52", "B-52"), ("1984!", "1984"), ("5 km²", "5 km2"),
        ("Answer: Yes, Paris is larger.", "yes"),
        ("**No** – it is a mammal.", "no"), ("True: both are.", "true"),
        ("Oui, les deux le sont.", "oui"), ("No, it is a mammal.", "No, it is a mammal"), ("])", "] )"),
        ("No, the first of the two is older than the second by far.\nSee the dates.", "no"),
    ],
)  # fmt: skip
def test_credited(output, gold):
    assert score(extract(output, "text"), [gold], "text").correct


@pytest.mark.parametrize(
    ("output", "gold"),
    [
        ("(B) or (C)", "(B)"), ("(C) iron", "(B)"), ("C. S. Lewis", "C"), ("E. coli", "E"), ("J", "J. Smith"),
        ("J.K. Rowling", "J. R. Rowling"), ("May 5, 1931", "4 May 1931"), ("1931-04-05", "4 May 1931"),
        ("Yes, Minister", "yes"), ("No. 10 is the house", "no"), ("Yes, and no.", "yes"), ("No idea.", "no"),
        ("True, False", "true"),
        ("The capital is not **Oslo**.", "Oslo"), ("It is **Oslo** or Bergen.", "Oslo"),
        ("The answer is ) ].", "] )"),
    ],
)  # fmt: skip
def test_not_credited(output, gold):
    assert not score(extract(output, "text"), [gold], "text").correct


def test_verdicts_and_letters_vote_together_whatever_follows_them():
    assert vote(["No, it is older.", "No. It is not.", "Yes"], "text").confidence == 2 / 3
    assert vote(["(B) iron", "(B)", "(C) zinc"], "text").votes == {"(B)": 2, "(C) zinc": 1}
