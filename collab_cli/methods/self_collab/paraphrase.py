"""Other wordings of a question: those that came with it, or else the model's own."""

from dataclasses import dataclass, field

from collab_cli.engine.request import Completion, Request, Sampling, Task
from collab_cli.methods.problem import MASK, Problem
from collab_cli.methods.self_collab.filters import Filter
from collab_cli.methods.trace import Rejection

LONGEST = 400
"""Tokens in a question that is still paraphrased."""
_LIKELY_RETRIES = 2


@dataclass
class Rewording:
    wordings: list[str]
    """The original first."""
    rejected: list[Rejection] = field(default_factory=list)
    attempts: list[Completion] = field(default_factory=list)


def reword(problem: Problem) -> Task[Rewording]:
    question, settings = problem.question, problem.settings
    if settings.paraphrases_from == "data":
        return Rewording([question.question, *question.paraphrases[: settings.paraphrases]])
    return (yield from write_paraphrases(problem, settings.paraphrases))


def write_paraphrases(problem: Problem, wanted: int) -> Task[Rewording]:
    """Each wave draws as many as are still missing, and its likely retries run beside it if there is room."""
    prompter, settings, original = problem.prompter, problem.settings, problem.question.question
    length = len(prompter.template.encode(original))
    if length > LONGEST:
        return Rewording([original], [Rejection(text="", reason=f"the question has over {LONGEST} tokens")])
    name = "paraphrase-cloze" if MASK in original else "paraphrase"
    prompt = prompter.prompt(name, prompter.prompts[name].examples, original, ("Original:", "Rewritten:"))
    judge = Filter(original, strict=settings.filters)
    found, most = Rewording([original]), settings.attempts or 3 * wanted
    while (wave := min(wanted + 1 - len(found.wordings), most - len(found.attempts))) > 0:
        problem.on_stage(f"Paraphrasing ({len(found.wordings) - 1} of {wanted})")
        request = Request(
            [prompt],
            max_tokens=2 * length + 12,
            samples=range(len(found.attempts), len(found.attempts) + wave),
            seed=problem.seed("paraphrase"),
            sampling=Sampling(settings.paraphrase_temperature, settings.paraphrase_top_p),
            stop=("\nOriginal:",) if "\n" in original else ("\n",),
            check=lambda text: judge.doomed(text) is None,
            scored=False,
            spare=most - len(found.attempts) - wave,
            likely_spare=_LIKELY_RETRIES,
        )
        [attempts] = yield [request]
        found.attempts += attempts
        for attempt in attempts:
            if reason := judge.fault(attempt.text, found.wordings, finished=attempt.finish == "stop"):
                found.rejected.append(Rejection(text=attempt.text, reason=reason))
            else:
                found.wordings.append(attempt.text)
    return found
