"""Run folders of format 1, upgraded in memory as they are opened. No other module knows that format.

It knew its methods only by name, and the tables say what those names meant. They describe that release, so
they stay as they are when today's methods change.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import pydantic_core
from pydantic import BaseModel, JsonValue, ValidationError

from collab_cli import stored
from collab_cli.evaluation.records import FORMAT, Experiment, Manifest, Record
from collab_cli.methods.method import Definition
from collab_cli.methods.trace import Reading

# A stored run must open without llama.cpp.
if TYPE_CHECKING:
    from collab_cli.evaluation.plan import Plan
    from collab_cli.evaluation.runner import Evaluation

_COMMON = "seed style think think_tokens max_tokens temperature top_p top_k"
_SHORT = "answer cloze choice"
_CHAINS = "chain chain-choice"
_REWORDING = "paraphrases paraphrases_from attempts paraphrase_temperature paraphrase_top_p filters fusion"
_REWORDED = f"{_SHORT} paraphrase paraphrase-cloze"


class _Released(NamedTuple):
    reading: Reading = "answer"
    baselines: str = ""
    settings: str = ""
    prompts: str = ""


_METHODS = {
    "origin": _Released("answer", "", "fusion", _SHORT),
    "paraavg": _Released("mean", "origin", _REWORDING, _REWORDED),
    "collab": _Released("answer", "origin", _REWORDING, _REWORDED),
    "direct": _Released("answer", "", "fusion force_answer", _SHORT),
    "cot": _Released("chain", "direct", "force_answer", _CHAINS),
    "sc": _Released("vote", "cot", "samples stop force_answer pool", _CHAINS),
    "auto": _Released(
        "answer",
        "origin cot direct",
        "effort fusion stop force_answer pool",
        f"{_SHORT} chain recall opening facts",
    ),
}
_STUDY = _Released("answer", "", f"{_REWORDING} wordings orders set_size sets parser encoder", _REWORDED)


class _OldManifest(BaseModel):
    experiment: Experiment = "eval"
    methods: list[str]
    settings: dict[str, JsonValue]
    prompts: dict[str, str]


def load_manifest(file: Path) -> Manifest:
    remedy = "restore the file or start a new run"
    fields = stored.parse(file, remedy)
    if fields.get("format") != 1:
        return stored.read(file, Manifest, newest=FORMAT, remedy=remedy)
    old = stored.read(file, _OldManifest, remedy=remedy)
    definitions = {name: _definition(name, old) for name in old.methods}
    return stored.validate(
        Manifest, fields | {"format": FORMAT, "definitions": definitions}, str(file), remedy
    )


def _definition(name: str, old: _OldManifest) -> Definition:
    """From the run's settings and prompt hashes, of which format 1 stored all."""
    family, _, count = name.partition("@")
    method = _METHODS.get(family, _Released()) if old.experiment == "eval" else _STUDY
    used = {key: old.settings[key] for key in f"{_COMMON} {method.settings}".split() if key in old.settings}
    return Definition(
        family=family,
        revision="1",
        reading=method.reading,
        baselines=method.baselines.split(),
        settings=used | ({"samples": [int(count)]} if count.isdecimal() else {}),
        prompts={key: old.prompts[key] for key in method.prompts.split() if key in old.prompts},
    )


def load_record(line: bytes) -> Record:
    """Old lines are never rewritten, so a run that was resumed holds lines of both formats."""
    try:
        return stored.parse_line(line, Record)
    except ValidationError as error:
        unread = [
            fault["loc"][:-1]
            for fault in error.errors()
            if fault["type"] == "missing" and fault["loc"][-1] == "reading"
        ]
        if not unread:
            raise
    fields = pydantic_core.from_json(stored.without_mark(line))
    for place in unread:
        result = reduce(getitem, place, fields)
        method = _METHODS.get(str(place[-1]).partition("@")[0], _Released())
        result["reading"] = "vote" if result.get("route") == "self-consistency" else method.reading
    return Record.model_validate(fields)


def continuations(
    old: Manifest, today: "Evaluation", evaluation_of: Callable[["Plan"], "Evaluation"]
) -> Iterator["Evaluation"]:
    """What else today's command can mean in the run `old`, which has to go on as it began.

    Format 1 read no documents, preferred examples with worked solutions only in a run with chains of
    thought, and knew a split model by its first part.
    """
    if not _began_in_format_1(old):
        return
    plan, meant = today.plan, [today]
    if plan.corpus is None and not plan.scope.open_book:
        closed = replace(plan, scope=replace(plan.scope, open_book=False))
        meant += map(evaluation_of, (closed, replace(closed, selection=plan.draw())))
    first_parts = tuple(file.sha256(first_part=True) for file in today.engine.files)
    yield from meant[1:]
    yield from (replace(each, model_hashes=first_parts) for each in meant)


def advice(old: Manifest, new: Manifest) -> str:
    """What to add when `new` is refused in the folder of `old`."""
    if not _began_in_format_1(old) or old.data.sha256 == new.data.sha256:
        return ""
    return (
        "\nIf the file has not changed, the release that began this run read it differently. To read it as "
        'then, pass --kind text (for answers such as 007, or formulas), --choices-column "" or '
        "--question-column."
    )


def _began_in_format_1(run: Manifest) -> bool:
    """Such a run's --ctx is not known, and it stays so when the run is resumed."""
    return "ctx" not in run.settings
