import pytest

from collab_cli.answers import extract

METALS = ["copper", "iron", "zinc", "tin"]

NUMBERS = {
    "18": [
        "**Final Answer:** $18", "The answer is **18**.", "The **answer** is 18, from 2 sales", "#### 18",
        "Final answer\n\n18\n\nThat took 3 steps.", r"$\boxed{\$18}$", r"\boxed{18 \text{ dollars}}",
        r"\boxed{\text{18}}", r"\boxed{x = 18}", r"\boxed{\mathbf{18}} for 2 days",
        '{"answer": 18, "steps": 3}', "<answer>18</answer> in 2 steps", "The answer is 9 * 2 = 18.",
        "The answer is 18 (9 × 2 = 18).", "The answer is 18 = 9 * 2.",
        "The answer is 18 because 20 - 18 = 2.", "The answer is 18, not 20.", "The answer is not 20 but 18.",
        "It is 18, not 20.", "The answer is 20. Wait, no, it's 18.", "The answer is 20. Actually, 18.",
        "The answer is 20. Sorry, the answer is 18.",
        "The answer is 18. If the answer is 20, the sum is off.", "The answer is 18.\n\nQ: And 2 + 2?\nA: 4",
        "The answer is 18.\nQuestion: And 2 + 2?\nThe answer is 4.", "The answer is eighteen.", "Eighteen",
        "答えは１８個です。", "答えは十八です。", "3つ買ったので、18円になります。",
        "La réponse est dix-huit.", "Réponse\u00a0: 18\u00a0€", "She makes $18 in 2 days.",
        "She has 18 left (20 - 2).", "The area is 18 m².", r"The area is $18 \text{ cm}^2$.",
        "It holds 18 kg of CO2.", r"The answer is $18^\circ$", "She earns $18/hour.",
        "Answer: She sells 16 - 7 = 9 eggs.\nShe makes 9 * 2 = 18 dollars.", "Answer: 16 - 7 = 9\n9 * 2 = 18",
        "Answer:\n1. Take 9 eggs.\n2. Sell them for 18 dollars.", "#### 1. Setup\nNine eggs make 18 dollars.",
        "Answer: She makes $18.\n\nExplanation: she sells 9 eggs at 2 each.",
        "18\n\nExplanation: 9 eggs at 2 each.", "She has 20-2=18", "Total:\n- 18 eggs",
        "18 is the answer, for 2 reasons.", "It is 18. I am 95% sure.",
        "<think>The answer is 20.</think>So 18.", "The answer is 20</think>18", "Answer: 18<think>or 20?",
        "<think>1</think>18<think>2</think>", r"\boxed{18}, or rather \boxed{2",
        "The answer is 18.<|im_end|>7", r"\boxed{18}. The answer is consistent with all 3 clues.",
        "The answer is approximately 18.0", "The answer to the first part is 9. Doubling gives 18.",
        "The answer is 18 hours or 1080 minutes.", "The answer is:\n\\[\n18\n\\]\nfor 2 people",
        "The answer is 18 dozen.", "The answer is 18.\r\nIt took 2 steps.",
        "She spends $<<9*2=18>>18.", "The answer is USD 18", "١٨",
        "The answer is 18 - the 2 others are broken.", "So she got 18 out of 20.",
        "Answer: 18\nCheck: 18 = 9 * 2 = 18", "He makes 18 because 18 > 12",
        "After 3 days, since each brings 6, he has 18.", "The share is 18% of 80 seats",
        "He has 9 pairs, which is 18.", "The answer is 9. No, I slipped: 18",
        "The answer is 9. Oops, I miscounted, it's 18.",
    ],
    "-8": [
        "The answer is −8.", "It is -$8", "It is $-8$.", "The answer is negative eight",
        "The answer is minus 8", "答えはマイナス8です", "x = 2 - 10 = -8", "Answer: –8", "**-8**",
        "Answer: -8°C", r"\boxed{- 8}", "So x = - 8",
        "The answer is 7. No, -8.",
    ],
    "1234567.5": [
        "1,234,567.50", r"\boxed{1{,}234{,}567.5}", r"1\,234\,567.5", "1\u202f234\u202f567,5",
        "1.234.567,50 €", "12,34,567.5", "1'234'567.5", r"\boxed{1,\!234,\!567.5}",
    ],
    "1500000": [
        "The answer is 1.5 million.", "1.5e6", r"$1.5 \times 10^{6}$", "1.5 × 10⁶", "150万円", "百五十万",
        "one million five hundred thousand", "1,5 million",
    ],
    "0.5": [
        ".5", "½", "1/2", r"\dfrac{1}{2}", r"\frac12", "0,5", "The answer is one half.", "答えは2分の1です",
        "The answer is 1/2 or 0.5.", "The answer is 0.5 or 50%.",
    ],
    "2.5": ["2½", "2 1/2", r"\boxed{2\frac{1}{2}}", "two and a half", "La réponse est 2,5."],
    "-0.75": [r"-\frac{3}{4}", r"\frac{-3}{4}", r"\boxed{\frac{-\frac{3}{2}}{2}}"],
    "1/3": [r"\boxed{\frac{2}{6}}"],
    "97": ["quatre-vingt-dix-sept", "ninety-seven"],
    "105": ["The answer is one hundred and five.", "cent cinq"],
    "0": ["The answer is 0.", "-0.0", "The answer is zero."],
    "12345678901234567891": ["12345678901234567891"],
    None: [
        "", "No one knows.", "The answer is", "The answer is not 5.", "The answer is 5 or 6.",
        "The answer is 10-15.", "The answer is 5. No, the answer is not 5.", "It is between 10 and 15.",
        "1/0", "<THINK>30", "The answer is 3:30.", "一緒に考えましょう。", "9" * 5000,
        "1e999", "The answer is 5 to 6.", "She gets 18.\nStep 4:",
    ],
}  # fmt: skip

CHOICES = {
    "B": [
        "B", " b", "B.", "(b)", "B) iron", "[B]", "**B**", "Ｂ", "iron", "Iron.", r"\boxed{\text{B}}",
        r"\boxed{\textbf{(B)}}", r"The answer is \(B\).", "Answer: *B*", "Answer: `B`", "answer: b",
        "Answer - B", '{"answer": "B"}', "#### B", "The correct option is B.", "Option B is correct.",
        "B is the correct answer, as A is too soft.", "I would choose B over the rest.",
        "The answer is option (B).", "The answer is, of course, B.", "The answer is B, not A.",
        "The answer is not A but B.", "The answer is not A. It is B.", "It is not A; it is B.",
        "The answer is A. Wait, no, it's B.", "Answer: A\nOn reflection, the answer is B.",
        "The answer is B. Iron is not soft.", "The answer is B because A and C are not magnetic.",
        "The answer is B, and C is a distractor.", "Answer: B\n\nA. copper is wrong\nC. zinc is wrong",
        "The answer is a metal called iron.", "Answer: A magnet attracts iron.", "A magnet attracts iron.",
        "答えはBです。", "正解は（Ｂ）です", "Bが正解です。", "AではなくBです。", "La bonne réponse est B.",
        "Réponse : la B", "The answer is:\n\n**B. iron**", "### Answer\nB",
        "A. copper: no\nB. iron: yes\nC. zinc: no\nD. tin: no\n\nThe answer is B.", "A is wrong, so B.",
        "A. copper\nB. iron\nC. zinc\nD. tin\n\nB", "B. iron\n\nCopper and zinc are not magnetic.",
        "The answer is B. zinc", "The answer is the second option.",
        "Answer: Copper conducts. Zinc coats. So it must be iron.",
        "The answer is B. A is correct only for wires.", "I think it's B", "The answer is iron (B).",
        "<b>Answer:</b> B", "Vitamin C helps absorb iron.", "The answer to this question is B.",
        "Answer: B\nThe incorrect answer is C.", "The answer is B. You might think the answer is A.",
        "B\nA is too soft.", "The answer is\nB", "Answer: 'B'", "Answer: Definitely B. A magnet would stick.",
        "Answer: Almost certainly iron. Tin is soft.", "Answer: Probably b", "A: B",
        "The answer is B.It is magnetic", "Answer: Clearly A is wrong. So B.",
    ],
    "A": [
        "The answer is A because it conducts.", "Answer: A copper", "Answer: a", "A is correct.",
        "So it is A then.", "Answer: A Explanation: it conducts", "A: copper",
    ],
    None: [
        "The answer is E.", "The answer is A or B.", "Answer: A, B", "Answer: (A) and (C)",
        "The answer is not B.", "The answer is B. No, the answer is not B.", "Answer: Because",
        "The answer is a metal.", "A hard question.", "A. copper\nB. iron\nC. zinc\nD. tin",
        "Answer:\nA. copper\nB. iron", "Is it B?", "Option C is incorrect.", "It is interesting.",
        "Neither A nor B is correct.", "The answer is copper or iron.", "It melts at 90 °C.",
        "I don't think the answer is B.", "Answer: N/A", "The fırst option", "Washington, D.C.",
        "The answer is A) copper or B) iron.",
    ],
}  # fmt: skip

TEXTS = {
    "Paris": [
        " Paris", "Paris\n\nQ: And Spain?\nA: Madrid", "**Paris**", '"Paris"', "A: Paris",
        "The answer is Paris.", "**Answer:** Paris", "**Answer: Paris**",
        "The answer is **Paris**, on the Seine.", 'The answer is "Paris".', r"\boxed{\text{Paris}}",
        "The answer is Paris. Lyon is smaller.", "The answer is Paris because it is the seat.",
        "The answer is Paris, not Lyon.", "The answer is not Lyon but Paris.",
        "The answer is Lyon. Wait, no, it's Paris.", "Answer: Paris. Actually, it is the largest city too.",
        "La réponse est « Paris ».", '{"answer": "Paris"}', "The capital of France is:\n\nParis",
        "So Paris is the answer.", "Reasons.\n#### Paris", "Paris\nIt is large.",
        "The answer is Paris (the capital).", "Let's think step by step.\nFrance has one capital.\nParis",
    ],
    "東京": ["答えは東京です。", "答え：「東京」", "正解は東京です。人口が多いからです。"],
    "Washington, D.C.": ["The answer is Washington, D.C.", "The answer is Washington, D.C. It is no state."],
    "J. R. R. Tolkien": ["The answer is J. R. R. Tolkien."],
    "St. Louis": ["Answer: St. Louis. The arch is there."],
    "No, it is a mammal": ["Answer: No, it is a mammal."],
    "Not Fade Away": ["Answer: Not Fade Away"],
    None: ["", " \n", "...", "The answer is", "Answer:", "The answer is not Paris.", "<think>Paris"],
}  # fmt: skip


def cases(table):
    return [
        pytest.param(output, answer, id=output[:50])
        for answer, outputs in table.items()
        for output in outputs
    ]


@pytest.mark.parametrize(("output", "answer"), cases(NUMBERS))
def test_numbers(output, answer):
    assert extract(output, "number") == answer


@pytest.mark.parametrize(("output", "answer"), cases(CHOICES))
def test_letters(output, answer):
    assert extract(output, "choice", METALS) == answer


@pytest.mark.parametrize(("output", "answer"), cases(TEXTS))
def test_free_text(output, answer):
    assert extract(output, "text") == answer


@pytest.mark.parametrize(
    "output",
    [
        "Washington, D.C.", "The Beatles.", "Dr. No", "M*A*S*H", "C++", "Love Is the Answer", "The Answer",
        "No", "$5", "Panic! at the Disco", "E.T. The Extra-Terrestrial", "Let It Be", "__init__",
        "Mission: Impossible", "€", "3.14",
    ],
)  # fmt: skip
def test_a_short_output_comes_out_whole(output):
    assert extract(f" {output}\n", "text") == output


@pytest.mark.parametrize(
    ("output", "choices", "answer"),
    [
        ("The answer is A magnet.", ["glass", "wood", "a magnet"], "C"),
        ("The answer is B cells.", ["B cells", "T cells"], "A"),
        ("The answer is vitamin A.", ["Vitamin C", "Vitamin A"], "B"),
        ("The answer is both A and B.", ["x", "y", "Both A and B"], "C"),
        ("The answer is iron oxide.", ["iron", "iron oxide"], "B"),
        ("The answer is not guilty.", ["guilty", "not guilty"], "B"),
        ("The answer is none of the above.", ["x", "None of the above."], "B"),
        ("The answer is -2.", ["2", "-2", "2.5"], "B"),
        ("The answer is $1,000.00", ["100", "1000"], "B"),
        ("The answer is 25.", ["2", "5"], None),
        ("The answer is x - 1.", ["x+1", "x-1"], "B"),
        ("The answer is aa.", ["AA", "Aa", "aa"], "C"),
        ("The answer is B.", ["B", "AB", "O"], "B"),
        ("The answer is O.", ["B", "AB", "O"], "C"),
        ("The answer is I and II only.", ["I only", "I and II only"], "B"),
        ("The answer is False, True.", ["True, True", "False, True"], "B"),
        ("The answer is C++.", ["C++", "Java", "Go"], "A"),
        ("答えは京都です。", ["東京", "京都"], "B"),
        ("La réponse est l'été.", ["hiver", "Été"], "B"),
        ("No idea.", ["yes", "no"], None),
        ("Answer: I think it is J.", list("qrstuvwxyz"), "J"),
        ("Answer: I", list("qrstuvwxyz"), "I"),
    ],
)
def test_options_by_their_text(output, choices, answer):
    assert extract(output, "choice", choices) == answer


@pytest.mark.parametrize(
    ("output", "kind", "answer"),
    [
        ("She sells 9 eggs and then", "number", None),
        ("To find the answer: first take 9 eggs. Then 2 more and", "number", None),
        ("#### 2. Add the eggs", "number", None),
        ("Wait, it's 5 apples a box, so", "number", None),
        ("The answer is 18. To check, 9 and", "number", "18"),
        ("Final answer: She makes $18 a day.", "number", "18"),
        ("Let us look at iron", "choice", None),
        ("Option B is correct. As for", "choice", "B"),
        ("France is in Europe and", "text", None),
        ("#### Step 3", "text", None),
        ("The answer is Paris. It", "text", "Paris"),
    ],
)
def test_only_statements_count_when_asked(output, kind, answer):
    assert extract(output, kind, METALS, stated=True) == answer


def test_options_as_headings_choose_none_of_them():
    walk = "A. copper\n\nIt is red.\n\nB. iron\n\nIt rusts.\n\nC. zinc\n\nIt coats steel."
    assert extract(walk, "choice", METALS) is None
    assert extract("A. copper\n\nIt is red.\nB. iron would rust.", "choice", METALS) == "A"
