"""Everything that is timed, each in a process of its own. A round's number seeds its questions."""

import json
import shlex
import tomllib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from statistics import median

from benchmarks.job import JOBS, Job, Run
from benchmarks.process import python
from collab_cli.evaluation.plan import Scope, make_plan

_QWEN3_SAMPLING = {"temperature": 0.7, "top_p": 0.8, "top_k": 20}
_SHOTS, _START_UPS = 5, 7
# Given wordings, since the model's own may be rejected and leave fewer than eight.
_LEADS = ("Tell me:", "I wonder:", "Quiz:", "Please say:", "Do you know:", "One question:", "Briefly:")
_LONG = tomllib.loads(Path(__file__).with_name("long.toml").read_text(encoding="utf-8"))
_SIMPLE = "--spec-type ngram-simple --spec-ngram-simple-size-n"
SERVER_DRAFTS = {
    "ngram-mod": "--spec-default",
    "ngram 12/48": f"{_SIMPLE} 12 --spec-ngram-simple-size-m 48",
    "ngram 3/15": f"{_SIMPLE} 3 --spec-ngram-simple-size-m 15",
}
"""The defaults of the server's two kinds of lookup, and short drafts, which suit a CPU better."""


@dataclass(frozen=True)
class Options:
    """Each field is the flag of the same name."""

    model: str
    threads: int
    mmlu: str | None
    facts: str | None
    server: str | None
    server_flags: str
    random_model: str | None
    votes_from: tuple[str, ...]
    repeats: int
    seed: int
    questions: int
    samples: int
    max_tokens: int
    loop_samples: int
    fact_questions: int
    ask_questions: int
    long_tokens: int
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
            "sc server": lambda: self._server([self._full]),
            "sc": lambda: self._eval("sc", self._full),
            "sc adaptive": lambda: self._eval("adaptive", self._adaptive),
            "sc loop": lambda: _loop(self._full.but(samples=fewer), options.samples / fewer),
            "collab": lambda: self._eval("collab", self._collab),
            "collab loop": lambda: _loop(self._collab),
            "ask": lambda: _collab(*self._ask.arguments()),
            "ask script": lambda: _loop(self._ask),
            "edit": lambda: _asks(self._long("edit")),
            "edit server": lambda: self._server(self._long("edit")),
            **{
                f"edit server {name}": partial(self._server, self._long("edit"), flags)
                for name, flags in SERVER_DRAFTS.items()
            },
            "prose": lambda: _asks(self._long("prose")),
            "prose server": lambda: self._server(self._long("prose")),
            "paraphrased asks": lambda: _asks(self._short("collab")),
            "plain asks": lambda: _asks(self._short("origin")),
            "8 wordings": lambda: self._wordings(len(_LEADS)),
            "1 wording": lambda: self._wordings(0),
            "random sc adaptive": lambda: self._eval("random-sc", self._on_random(self._adaptive)),
            "random collab": lambda: self._eval("random-collab", self._on_random(self._collab)),
            "help": lambda: _start_up("-m", "collab_cli", "--help"),
            "imports": lambda: _start_up("-c", "import click, rich"),
        }

    def first_use(self, sides: set[str]) -> None:
        """Compiles the kernels and puts the fixed prompts on disk, but nothing of the timed questions."""
        short = self._job("collab", question="Who wrote Middlemarch?")
        long = self._job("origin", question="Say hello.", kind="long").but(max_tokens=1)
        _asks([long, short] if sides & {"ask", "1 wording", "plain asks"} else [long])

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

    def _short(self, method: str) -> list[Job]:
        options = self._options
        questions = make_plan(Scope(str(options.facts), limit=options.ask_questions), self._seed).questions
        jobs = [self._job(method, question=one.question, kind="text") for one in questions]
        return [job.but(paraphrases=options.paraphrases) for job in jobs] if method == "collab" else jobs

    def _long(self, work: str) -> list[Job]:
        jobs = (self._job("origin", question=text, kind="long") for text in _LONG[work])
        return [job.but(max_tokens=self._options.long_tokens) for job in jobs]

    def _server(self, jobs: Sequence[Job], flags: str = "") -> Run:
        more = shlex.split(f"{self._options.server_flags} {flags}")
        return _baseline("server", JOBS.dump_json(list(jobs)).decode(), str(self._options.server), *more)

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


def _asks(jobs: Iterable[Job]) -> Run:
    """One process for each, added up."""
    runs = [_collab(*job.arguments()) for job in jobs]
    totals = {name: sum(getattr(run, name) for run in runs) for name in Run.model_fields}
    return Run(**totals | {"peak_bytes": max(run.peak_bytes for run in runs)})


def _loop(job: Job, scale: float = 1) -> Run:
    return _baseline("loop", job.model_dump_json(), str(scale))


def _baseline(module: str, *arguments: str) -> Run:
    done = python("-m", f"benchmarks.{module}", *arguments)
    run = Run.model_validate_json(done.stdout)
    run.process_seconds, run.peak_bytes = done.seconds, run.peak_bytes or done.peak_bytes
    return run


def _start_up(*arguments: str) -> Run:
    return Run(process_seconds=median(python(*arguments).seconds for _ in range(_START_UPS)))
