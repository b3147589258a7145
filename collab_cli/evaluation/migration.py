"""Format 1, which collab 0.1.0 wrote, knew its methods only by name. This is what those names meant.

The tables describe that release, so they stay as they are when today's methods change.
"""

from typing import Any, NamedTuple

from pydantic import JsonValue

from collab_cli.methods.method import Definition
from collab_cli.methods.trace import Reading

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


def definition(name: str, is_study: bool, settings: dict[str, Any], prompts: dict[str, str]) -> Definition:
    """From the run's settings and prompt hashes, of which format 1 stored all."""
    family, _, count = name.partition("@")
    method = _STUDY if is_study else _METHODS.get(family, _Released())
    used: dict[str, JsonValue] = {
        key: settings[key] for key in f"{_COMMON} {method.settings}".split() if key in settings
    }
    return Definition(
        family=family,
        revision="1",
        reading=method.reading,
        baselines=method.baselines.split(),
        settings=used | ({"samples": [int(count)]} if count.isdecimal() else {}),
        prompts={key: prompts[key] for key in method.prompts.split() if key in prompts},
    )


def reading(name: str, route: str | None) -> Reading:
    """How a result was read. Old lines are never rewritten, so a run of format 2 can hold them too."""
    if route == "self-consistency":
        return "vote"
    return _METHODS.get(name.partition("@")[0], _Released()).reading
