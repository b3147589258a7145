"""Everything that is timed, each in a process of its own. A round's number seeds its questions."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import median

from benchmarks.job import Job, Run
from benchmarks.process import python
from collab_cli.evaluation.plan import Scope, make_plan

_QWEN3_SAMPLING = {"temperature": 0.7, "top_p": 0.8, "top_k": 20}
_SHOTS, _START_UPS = 5, 7
# Given wordings, since the model's own may be rejected and leave fewer than eight.
_LEADS = ("Tell me:", "I wonder:", "Quiz:", "Please say:", "Do you know:", "One question:", "Briefly:")


@dataclass(frozen=True)
class Options:
    """Each field is the flag of the same name."""

    model: str
    threads: int
    mmlu: str | None
    facts: str | None
    server: str | None
    random_model: str | None
    votes_from: tuple[str, ...]
    repeats: int
    seed: int
    questions: int
    samples: int
    max_tokens: int
    loop_samples: int
    fact_questions: int
    paraphrases: int
    random_questions: int
    random_tokens: int


class Round:
    def __init__(self, options: Options, number: int, scratch: Path) -> None:
        self._options = options
        self._seed = options.seed + number
        self._scratch = scratch / str(number)

    def sides(self) -> dict[str, Callable[[], Run]]:
        options = self._options
        fewer = min(options.loop_samples, options.samples)
        return {
            "sc server": lambda: _baseline("server", self._full, str(options.server)),
            "sc": lambda: self._eval("sc", self._full),
            "sc adaptive": lambda: self._eval("adaptive", self._adaptive),
            "sc loop": lambda: _baseline("loop", self._full.but(samples=fewer), str(options.samples / fewer)),
            "collab": lambda: self._eval("collab", self._collab),
            "collab loop": lambda: _baseline("loop", self._collab),
            "ask": lambda: _collab(*self._ask.arguments()),
            "ask script": lambda: _baseline("loop", self._ask),
            "8 wordings": lambda: self._wordings(len(_LEADS)),
            "1 wording": lambda: self._wordings(0),
            "random sc adaptive": lambda: self._eval("random-sc", self._on_random(self._adaptive)),
            "random collab": lambda: self._eval("random-collab", self._on_random(self._collab)),
            "help": lambda: _start_up("-m", "collab_cli", "--help"),
            "imports": lambda: _start_up("-c", "import click, rich"),
        }

    def first_use(self) -> None:
        """Puts the fixed prompts on disk, and nothing of the questions that are timed."""
        _collab(*self._ask.model_copy(update={"question": "Who wrote Middlemarch?"}).arguments())

    @property
    def full_votes(self) -> Path:
        return self._scratch / "sc"

    @property
    def _adaptive(self) -> Job:
        options = self._options
        job = self._job("sc", data=options.mmlu, limit=options.questions, subset="knowledge")
        return job.but(samples=options.samples, max_tokens=options.max_tokens, stop="adaptive")

    @property
    def _full(self) -> Job:
        """The baselines only draw chains, so here the product asks none of them for a missing answer."""
        return self._adaptive.but(stop="none", force_answer=False)

    @property
    def _collab(self) -> Job:
        options = self._options
        job = self._job("collab", data=options.facts, limit=options.fact_questions, shots=_SHOTS)
        return job.but(paraphrases=options.paraphrases)

    @cached_property
    def _ask(self) -> Job:
        [question] = make_plan(Scope(str(self._options.facts), limit=1), self._seed).questions
        return self._job("collab", question=question.question).but(paraphrases=self._options.paraphrases)

    def _job(self, method: str, **scope: object) -> Job:
        common = {"model": self._options.model, "threads": self._options.threads, "method": method}
        return Job.model_validate(common | scope | {"settings": {"seed": self._seed}})

    def _on_random(self, job: Job) -> Job:
        options = self._options
        job = job.model_copy(update={"model": options.random_model, "limit": options.random_questions})
        return job.but(max_tokens=options.random_tokens, **_QWEN3_SAMPLING)

    def _wordings(self, more: int) -> Run:
        command, *rest = self._ask.but(paraphrases=more).arguments()
        given = [f"--paraphrase={lead} {self._ask.question}" for lead in _LEADS[:more]]
        return _collab(command, *given, *rest)

    def _eval(self, name: str, job: Job) -> Run:
        command, *rest = job.arguments()
        return _collab(command, f"--out={self._scratch / name}", *rest)


def _collab(*arguments: str) -> Run:
    done = python("-m", "collab_cli", *arguments)
    return Run(**json.loads(done.stdout)["usage"], process_seconds=done.seconds, peak_bytes=done.peak_bytes)


def _baseline(module: str, job: Job, *more: str) -> Run:
    done = python("-m", f"benchmarks.{module}", job.model_dump_json(), *more)
    run = Run.model_validate_json(done.stdout)
    run.process_seconds, run.peak_bytes = done.seconds, run.peak_bytes or done.peak_bytes
    return run


def _start_up(*arguments: str) -> Run:
    return Run(process_seconds=median(python(*arguments).seconds for _ in range(_START_UPS)))
