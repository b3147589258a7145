"""`Collab.evaluate`: check the flags and the data, then load the model and run or resume."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import JsonValue, TypeAdapter, ValidationError

from collab_cli.api.run import Run
from collab_cli.data.options import DataOptions
from collab_cli.data.split import read_clusters
from collab_cli.documents import Corpus
from collab_cli.engine.engine import Engine, Hardware
from collab_cli.errors import InputError
from collab_cli.evaluation.lineup import announce_reading, check_questions, default_methods
from collab_cli.evaluation.locate import locate
from collab_cli.evaluation.plan import Plan, Scope, make_plan
from collab_cli.evaluation.records import Experiment
from collab_cli.evaluation.runner import Evaluation, Watcher
from collab_cli.evaluation.studies import diversity, trial
from collab_cli.evaluation.studies.design import DEFAULTS, Design
from collab_cli.llama.threads import default_threads
from collab_cli.methods.method import Method
from collab_cli.methods.plugins import Plugin
from collab_cli.methods.prompter import Prompter
from collab_cli.methods.prompts import PromptFile
from collab_cli.methods.registry import find_methods
from collab_cli.methods.settings import make_settings
from collab_cli.notices import notify
from collab_cli.stored import explain

Methods = str | Method | Sequence[str | Method]
_Prepared = tuple[Plan, Callable[[Plan], Evaluation]]
"""The plan, and how to evaluate it or another with the same flags."""


@dataclass(frozen=True)
class Evaluator:
    """What a Collab lends to an evaluation."""

    load: Callable[[], Engine]
    hardware: Hardware
    prompts: dict[str, PromptFile]
    plugins: Sequence[Plugin]
    corpus: Corpus | None

    def evaluate(
        self,
        data: str | os.PathLike[str],
        methods: Methods | None = None,
        out: str | os.PathLike[str] | None = None,
        study: Experiment | None = None,
        watcher: Watcher | None = None,
        **flags: Any,
    ) -> Run:
        flags = {name: value for name, value in flags.items() if value is not None}
        if study and (self.corpus is not None or flags.get("open_book")):
            raise InputError("A study reads no documents; drop files and open_book.")
        if study or (flags.get("preset") and self.corpus is None):
            # The papers are closed-book.
            flags.setdefault("open_book", False)
        scope = _take_scope(data, flags)
        if study and (methods or study not in DEFAULTS):
            raise InputError(f"A study is one of {', '.join(DEFAULTS)}, and takes no methods.")
        plan, evaluation_of = (
            self._study(study, scope, flags) if study else self._comparison(methods, scope, flags, watcher)
        )
        evaluation, folder = locate(plan, evaluation_of, Path(out).expanduser() if out else None)
        if not study:
            announce_reading(evaluation.plan)
        evaluation.run(folder, watcher)
        return Run(folder)

    def _comparison(
        self, wanted: Methods | None, scope: Scope, flags: dict[str, Any], watcher: Watcher | None
    ) -> _Prepared:
        settings = make_settings(**flags)
        if isinstance(wanted, str | Method):
            wanted = wanted.replace(",", " ").split() if isinstance(wanted, str) else [wanted]
        named = find_methods(wanted or (), settings, self.plugins)
        if self.corpus is not None and scope.open_book is False:
            notify("Closed book: the documents of -f are not read.")
        plan = make_plan(scope, settings.seed, None if scope.open_book is False else self.corpus)
        methods = named or default_methods(plan, settings)
        check_questions(plan, settings, methods)
        if watcher:
            watcher.planned([method.name for method in methods])
        engine = self.load()
        prompter = Prompter(engine, settings, self.prompts)
        return plan, lambda each: Evaluation(engine, prompter, each, named or default_methods(each, settings))

    def _study(self, study: Experiment, scope: Scope, flags: dict[str, Any]) -> _Prepared:
        chosen: dict[str, Any] = {name: flags.pop(name, value) for name, value in DEFAULTS[study].items()}
        measures = {name: chosen.pop(name) for name in ("parser", "encoder") if name in chosen}
        if measures:
            diversity.require_libraries()
        design, settings = _checked(Design, chosen), make_settings(**flags)
        plan = make_plan(scope, settings.seed)
        source = design.source(plan.selection.questions, flags.get("paraphrases_from"))
        threads = self.hardware.threads or default_threads()
        measure = diversity.Diversity(**measures, threads=threads) if measures else None
        engine = self.load()
        prompter = Prompter(engine, settings.model_copy(update={"paraphrases_from": source}), self.prompts)
        own: dict[str, JsonValue] = vars(design) | measures
        task, versions = partial(trial.study, design, measure), measure.versions if measure else {}
        return plan, lambda each: Evaluation(
            engine, prompter, each, [trial.method(own)], study, task, versions
        )


def _take_scope(data: object, flags: dict[str, Any]) -> Scope:
    """Removes the flags that choose questions from `flags`."""
    if not isinstance(data, str | os.PathLike):
        raise InputError("Give the data as the path of a file or folder, or as the name of a hub data set.")
    if flags.get("preset"):
        # The papers show no examples but the data's.
        flags.setdefault("shots", 0)
    if isinstance(flags.get("shard"), str):
        flags["shard"] = flags["shard"].split("/")
    if isinstance(flags.get("clusters"), str | os.PathLike):
        flags["clusters"] = read_clusters(os.fspath(flags["clusters"]))
    if isinstance(flags.get("shots_from"), os.PathLike):
        flags["shots_from"] = os.fspath(flags["shots_from"])
    options = _checked(DataOptions, _take(DataOptions, flags))
    scope: Scope = _checked(Scope, {"data": os.fspath(data), "data_options": options} | _take(Scope, flags))
    return scope


def _take(shape: Any, flags: dict[str, Any]) -> dict[str, Any]:
    return {field.name: flags.pop(field.name) for field in fields(shape) if field.name in flags}


def _checked(shape: Any, values: dict[str, Any]) -> Any:
    try:
        return TypeAdapter(shape).validate_python(values)
    except ValidationError as error:
        raise InputError(f"{explain(error, flags=True)}.") from None
