"""A job's questions with the product's prompts and sampling, for a baseline that has no engine."""

from types import SimpleNamespace
from typing import cast

from llama_cpp import Llama, llama_model_get_vocab

from benchmarks.job import Job
from collab_cli.data.question import Question
from collab_cli.engine.engine import Engine
from collab_cli.engine.request import Request
from collab_cli.engine.template import Template
from collab_cli.llama.vocabulary import Vocabulary
from collab_cli.methods.problem import Problem
from collab_cli.methods.prompter import Prompter
from collab_cli.methods.prompts import load_prompts
from collab_cli.methods.registry import BUILT_IN, run_routed
from collab_cli.methods.settings import make_settings
from collab_cli.models import ModelFile


def vocabulary_of(llama: Llama) -> Vocabulary:
    return Vocabulary(llama_model_get_vocab(llama.model))


def first_request(job: Job, problem: Problem) -> Request:
    """All the work of a long answer, or of a vote that does not stop early."""
    [request] = next(run_routed(problem, BUILT_IN[job.method]))
    return request


def problems_of(job: Job, file: ModelFile, llama: Llama) -> list[Problem]:
    template = Template(llama.metadata.get("tokenizer.chat_template"), vocabulary_of(llama))
    # A real Engine would load the weights once more, at the baseline's expense.
    engine = cast(
        Engine,
        SimpleNamespace(vocabulary=vocabulary_of(llama), name=file.name, files=[file], template=template),
    )
    prompter = Prompter(engine, make_settings(**job.settings), load_prompts())
    if job.question:
        return [Problem(prompter, Question("", job.question, "text"), forms=(job.kind or "text",))]

    from collab_cli.evaluation.plan import Scope, make_plan

    scope = Scope(job.data, limit=job.limit, shots=job.shots, subset=job.subset)
    plan = make_plan(scope, prompter.settings.seed)
    return [Problem(prompter, question, plan.shots_for(question)) for question in plan.questions]
