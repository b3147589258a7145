import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from collab_cli.answers import Score, algebra, extract, score, vote
from collab_cli.answers.formulas import is_formula
from collab_cli.errors import CollabError

SAME = [
    (r"\sqrt{8}", r"2\sqrt2"), ("2√2", r"\sqrt{8}"), ("6*sqrt(3)", r"6\sqrt{3}"), ("pi/4", r"\frac{\pi}{4}"),
    ("(x+1)^2", "x^2 + 2x + 1"), ("x²", "x^{2}"), ("0.5", r"\frac12"), ("5", "x = 5"), ("9, 2, 5", "2,5,9"),
    (r"3 \text{ and } 5", "5,3"), ("[-2, 7]", r"x \in [-2,7]"), (r"\sqrt{4}", "2"), ("52", "52_8"),
    ("864", r"864 \mbox{ inches}^2"), (r"2\pi \text{ cm}", r"\pi \cdot 2"), ("90°", r"90^{\circ}"),
    ("C", r"\text{(C)}"), ("east", r"\text{East}"), (r"1 \pm \sqrt{2}", r"1+\sqrt2, 1-\sqrt2"),
    (r"\sqrt{8} - 2\sqrt{2}", "0"), (r"\frac{x^2-1}{x-1}", "x+1"),
    (r"\sin^2 x", r"1-\cos^2 x"), ("5!", "120"),
    (r"\begin{pmatrix} \frac{1}{3} \\ 2 \end{pmatrix}", r"\begin{pmatrix} 1/3 \\ 2 \end{pmatrix}"),
]  # fmt: skip
DIFFERENT = [
    (r"(-\infty, 0]", r"(-\infty, 0)"), ("(3, 8)", "(8, 3)"),
    ("2t + 0", "2"), ("x + 2d", "x + 2"), ("5!", "5"),
    ("52_9", "52_8"), (r"\frac{1}{2^{99}}", r"\frac{1}{2^{98}}"), (r"\frac{1}{204!}", r"\frac{1}{206!}"),
    ("1.41", r"\sqrt{2}"), (r"x \ge 4", "4"), (r"x \ge 4", "x > 4"), ("3x", "3"), (r"2\mathrm{i}", "2"),
    (r"5 \text{ million}", "5"), ("x = 2, y = 3", "3"), (r"\frac{1}{2} + \unknown{", "0.5"), ("-a", "a"),
]  # fmt: skip


def credited(output, gold, kind):
    return score(extract(output, kind), [gold], kind).correct


@pytest.mark.parametrize("kind", ["number", "text"])
@pytest.mark.parametrize(("given", "gold"), SAME + DIFFERENT)
def test_formulas_compare_by_value(given, gold, kind):
    assert credited(rf"\boxed{{{given}}}", gold, kind) == ((given, gold) in SAME)


@pytest.mark.parametrize(
    ("output", "formula"),
    [
        (r"\boxed{\frac{1}{2^{n}}}", r"\frac{1}{2^{n}}"), (r"The answer is $2\sqrt{3}$ cm.", r"2\sqrt{3}"),
        ("The answer is 2x + 7 because it grows.", "2x + 7"), (r"With 3 sides, it is \(2\pi\).", r"2\pi"),
        ("So we get:\n\\[\n2 + \\pi\n\\]", r"2 + \pi"), ("2√3", "2√3"), ("The answer is ±15.", "±15"),
        (r"$\boxed{1}$, $\boxed{2}$ and $\boxed{\sqrt{3}}$", r"1, 2, \sqrt{3}"),
        (r"\boxed{2ab}", "2ab"), (r"\boxed{3:4}", "3:4"), (r"\boxed{5 cats and 3 dogs}", "5 cats and 3 dogs"),
        ("The answer is x = 2 or x = 3.", "x = 2 or x = 3"),
    ],
)  # fmt: skip
def test_a_formula_is_read_whole(output, formula):
    assert extract(output, "number") == formula


@pytest.mark.parametrize(
    "text",
    [
        "Oslo", "C++", "U2", "B-52", "1914-1918", "1,000",
        "3,5", "12/25/1937", "M*A*S*H", "AC/DC", "n/a", "a-ha",
        "5 km²", "Romeo + Juliet", "Life of Pi", "(Paris, France)", r"\text{Maria}", "] ) >", "3D", "1990s",
    ],
)  # fmt: skip
def test_ordinary_answers_are_no_formulas(text):
    assert not is_formula(text)


@pytest.mark.parametrize("kind", ["number", "text"])
def test_equal_formulas_vote_together_in_any_order(kind):
    answers = [r"\sqrt{8}", r"2\sqrt{2}", "3", r"2\sqrt{2}", r"\sqrt{9}", "x"]
    assert vote(answers, kind).votes == vote(answers[::-1], kind).votes == {r"2\sqrt{2}": 3, "3": 2, "x": 1}


def test_a_formula_gets_no_partial_credit_but_can_stand_in_a_sentence():
    assert score("x - 3", ["x + 3"], "text") == Score(False, 0.0, False)
    assert score("The line rises as x + 3 does.", ["x+3"], "text").contains
    assert not score("The line rises as x + 30 does.", ["x+3"], "text").contains


def test_threads_get_their_own_verdicts_and_an_endless_formula_is_given_up(monkeypatch, caplog):
    def check(n):
        return score(rf"\sqrt{{{n * n}}}", ["7", "9"], "number").correct

    with ThreadPoolExecutor(4) as pool:
        with monkeypatch.context() as patch:
            patch.setattr(algebra, "SECONDS", 0.5)
            assert not pool.submit(score, "9^{9^{9^{9}}}", ["1", "2"], "number").result().correct
        assert caplog.text.count("Gave up") == 1
        assert list(pool.map(check, range(4, 12))) == [n in (7, 9) for n in range(4, 12)]


def test_a_worker_that_cannot_start_is_an_error_and_not_a_wrong_answer(monkeypatch, tmp_path):
    (tmp_path / "sympy.py").write_text("raise ImportError")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setattr(algebra, "_workers", {})
    with pytest.raises(CollabError, match="pip install"):
        score("q + 17", ["17 + q"], "text")


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout


def test_no_string_runs_as_code_in_the_worker():
    code = """
import sympy
from collab_cli.answers.algebra_worker import forbid_code
forbid_code()
for run in (sympy.sympify, eval):
    try:
        run("print('ran')")
    except (ValueError, PermissionError):
        print("refused")
"""
    assert python(code).split() == ["refused", "refused"]


def test_plain_answers_never_start_math_verify(monkeypatch):
    monkeypatch.setattr(algebra, "equal", lambda *formulas: pytest.fail(f"asked about {formulas}"))
    assert vote([r"\frac{1}{2}", "0.5", "3"], "number").winner == "0.5"
    assert not score("Oslo", ["x + 1"], "text").correct
    assert python("import sys, collab_cli.answers; print('sympy' in sys.modules)").strip() == "False"
