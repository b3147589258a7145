"""The program that algebra.py starts. A line in is `[seconds, formula, ...]`; a line out, True or False."""

import faulthandler
import json
import re
import sys
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import Any

import sympy
import sympy.physics.units  # It reads strings as it loads, so it cannot wait until simplify needs it.
from math_verify import LatexExtractionConfig, parse, verify
from sympy.parsing import sympy_parser

# Math-Verify's units include t, c, d and m, so that 2t would equal 2.
_LATEX = LatexExtractionConfig(
    boxed_match_priority=0,
    normalization_config=replace(LatexExtractionConfig().normalization_config, units=False),
)
# Imports, and helpers that write code from fixed names and counts, never from a formula's text.
_MAY_COMPILE = {"importlib._bootstrap", "collections", "dataclasses", "sympy.polys.monomials"}


@lru_cache(maxsize=1000)
def _read(formula: str) -> tuple[Any, Any]:
    """The expression, and its value if that is a finite number which can be told from 0."""
    (expression,) = parse(rf"\boxed{{{formula}}}", [_LATEX], "no_fallback", "first_match", parsing_timeout=0)
    if isinstance(expression, sympy.Expr) and expression.is_number:
        with suppress(sympy.PrecisionExhausted):
            value = expression.evalf(30, strict=True)
            return expression, value if value.is_finite else None
    return expression, None


def _equal(given: str, gold: str) -> bool:
    """Math-Verify's verdict, less three faults: it ignores bases and primes, and takes tiny values for 0."""
    bases = [re.findall(r"\d_\{?(\d+)", formula) for formula in (given, gold)]
    if (all(bases) and bases[0] != bases[1]) or given.count("'") != gold.count("'"):
        return False
    (one, a), (other, b) = _read(given), _read(gold)
    if a and b and abs(a - b) > 1e-5 * abs(b):
        return False
    return bool(verify(other, one, timeout_seconds=None))


def _number(text: str, *args: object, **options: object) -> Any:
    return sympy.Integer(int(text)) if text.isdecimal() else sympy.Float(text)


def _refuse_code(event: str, args: tuple[Any, ...]) -> None:
    if event == "compile" and sys._getframe(1).f_globals.get("__name__") not in _MAY_COMPILE:
        raise PermissionError("no string runs as code here")


def forbid_code() -> None:
    """SymPy passes strings to `eval`, even the digits of a number. From here on, none can run."""
    sympy_parser.parse_expr = _number
    sys.addaudithook(_refuse_code)


def _serve() -> None:
    for line in sys.stdin:
        seconds, *formulas = json.loads(line)
        # A watchdog in C, which ends the process whatever Python is doing, on every system.
        faulthandler.dump_traceback_later(seconds, exit=True)
        try:
            answer = _equal(*formulas) if formulas[1:] else bool(_read(*formulas))
        except Exception:
            answer = False
        faulthandler.cancel_dump_traceback_later()
        print(answer, flush=True)


if __name__ == "__main__":
    forbid_code()
    _serve()
