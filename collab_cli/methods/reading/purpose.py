"""What a request wants of the documents, what it names, and what a follow-up is about. The model decides."""

from typing import get_args

from collab_cli.engine.request import Completion, Request, Task, TooLongError
from collab_cli.methods.decide import Decision, Example, decide, lane_prompt
from collab_cli.methods.problem import Form, Problem, Purpose
from collab_cli.methods.reading.evidence import holds
from collab_cli.methods.route import choose_form, excerpt
from collab_cli.methods.tuning import SURE_OF_SHORT, SURE_TO_ANSWER

_PURPOSES: tuple[Purpose, ...] = get_args(Purpose)
_SHORT: tuple[Purpose, ...] = ("fact", "yesno", "math")
_LONG: tuple[Purpose, ...] = ("steps", "write", "all")
_NAMES, _NAMES_TOKENS = "\nNames:", 40
_FOLLOW, _SAME, _REWRITTEN = "read-follow", "same", "follow-up\nIn full:"
_TURNS, _REWRITE_TOKENS = 3, 80


def route_with_documents(
    problem: Problem, forms: tuple[Form, ...], needs_purpose: bool
) -> Task[tuple[Problem, list[Completion]]]:
    """The problem in one of `forms`, with its `purpose` and `standalone`, and the work that this took."""
    standalone, completions = yield from _written_out(problem)
    purpose: Purpose = "fact"
    may_explain = "long" in forms
    if len(forms) > 1 or "long" in forms or (needs_purpose and "choice" not in forms):
        decision, request = _route(problem, standalone or problem.text)
        try:
            outcome = yield from decide(problem.prompter, decision, request, lanes=1)
            shares = dict(zip(_PURPOSES, outcome.probabilities, strict=True))
            completions += outcome.completions
            if outcome.confidence < 0.5 and sum(shares[one] for one in _SHORT) < SURE_OF_SHORT:
                # No purpose has a majority, as is usual with a small model. The plainer question is easier.
                form, routing = yield from choose_form(problem, forms, wary=False)
                forms, completions = (form,), completions + routing
                shares |= {"fact": float(form == "text"), "math": float(form == "number")}
            purpose = _likeliest(shares, forms)
        except TooLongError:
            purpose = "write" if "long" in forms else "fact"
    wanted: Form = "long" if purpose in _LONG else "number" if purpose == "math" else "text"
    routed = problem.in_form(wanted if wanted in forms else forms[0])
    routed.purpose, routed.standalone, routed.may_explain = purpose, standalone, may_explain
    return routed, completions


def _route(problem: Problem, request: str) -> tuple[Decision, str]:
    examples = []
    for text, answer in problem.prompter.prompts["read-route"].examples:
        mark, _, names = answer.partition(": ")
        examples.append(Example(text, f"{mark}{_NAMES} {names or '-'}"))
    decision = Decision(_PURPOSES, prompt="read-route", examples=tuple(examples))
    return decision, excerpt(f"{problem.settings.system or ''} {request}")


def names_in_request(problem: Problem) -> Task[tuple[list[str], list[Completion]]]:
    """The model lists them, since capitals do not mark names in every language, nor as people type."""
    prompter = problem.prompter
    prompt = lane_prompt(prompter, *_route(problem, problem.sought), 0)
    prompt = prompt.extended(prompter.template.encode(f" {problem.purpose}{_NAMES}"))
    try:
        [[listed]] = yield [Request([prompt], _NAMES_TOKENS, stop=("\n",), scored=False)]
    except TooLongError:
        return [], []
    return [name.strip() for name in listed.text.split(";") if holds(problem.sought, name.strip())], [listed]


def _likeliest(shares: dict[Purpose, float], forms: tuple[Form, ...]) -> Purpose:
    """Where a short answer is wanted and not allowed, the documents' own words come closest."""
    short, long = (max(group, key=shares.__getitem__) for group in (_SHORT, _LONG))
    # The documents' own words are safer than the model's, so it must be sure that a new text is wanted.
    if shares[long] < SURE_TO_ANSWER * (shares[long] + shares["steps"]):
        long = "steps"
    # A fact's reader notices a yes or no more surely than the reverse.
    if short == "yesno" and shares[short] <= 0.5 and shares["fact"] > shares["steps"]:
        short = "fact"
    if "long" not in forms:
        return short
    if sum(shares[purpose] for purpose in _SHORT) <= sum(shares[purpose] for purpose in _LONG):
        return long
    if short == "math":
        return short if "number" in forms else "write"
    return short if "text" in forms else "steps"


def _written_out(problem: Problem) -> Task[tuple[str, list[Completion]]]:
    """The request as it would be put alone. It is empty unless it leans on the conversation."""
    if not problem.history:
        return "", []
    prompter = problem.prompter
    examples = tuple(
        Example(text, "new" if alone == _SAME else f"{_REWRITTEN} {alone}")
        for text, alone in prompter.prompts[_FOLLOW].examples
    )
    decision = Decision(("follow-up", "new"), prompt=_FOLLOW, examples=examples)
    turns = (f"Earlier: {excerpt(asked)} -> {excerpt(reply)}\n" for asked, reply in problem.history[-_TURNS:])
    text = f"{''.join(turns)}Request: {excerpt(problem.text)}"
    outcome = yield from decide(prompter, decision, text, lanes=1)
    if decision.options[outcome.best] == "new":
        return "", outcome.completions
    prompt = lane_prompt(prompter, decision, text, 0).extended(prompter.template.encode(f" {_REWRITTEN}"))
    [[written]] = yield [Request([prompt], _REWRITE_TOKENS, stop=("\n",), scored=False)]
    return written.text.strip(), [*outcome.completions, written]
