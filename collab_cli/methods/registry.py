"""The methods by name, and several of them on one question."""

from collections.abc import Callable, Sequence

from collab_cli.engine.request import Task
from collab_cli.errors import InputError
from collab_cli.methods.auto import auto
from collab_cli.methods.case import Case
from collab_cli.methods.consistency import cot, direct, sc
from collab_cli.methods.ensemble import collab, origin, paraavg
from collab_cli.methods.settings import Settings
from collab_cli.methods.work import Outcome

# In this order each finds the most of its prompts still cached, and the widest vote draws the chains.
_METHODS: dict[str, Callable[[Case], Task[Outcome]]] = {
    "paraavg": paraavg,
    "collab": collab,
    "origin": origin,
    "auto": auto,
    "direct": direct,
    "cot": cot,
}


def result_names(methods: Sequence[str], settings: Settings) -> list[str]:
    """With several sample counts, `sc` becomes `sc@3`, `sc@5` and so on."""
    names = []
    for method in dict.fromkeys(methods):
        if method != "sc" and method not in _METHODS:
            raise InputError(
                f'--method: there is no "{method}"; choose from {", ".join(sorted(["sc", *_METHODS]))}.'
            )
        several = method == "sc" and len(settings.samples) > 1
        names += [f"sc@{count}" for count in settings.samples] if several else [method]
    return names


def run_methods(case: Case, names: Sequence[str]) -> Task[dict[str, Outcome]]:
    settings, outcomes = case.kit.settings, {}
    votes = [name for name in names if name not in _METHODS]
    for name, count in reversed(list(zip(votes, settings.samples, strict=False))):
        outcomes[name] = yield from sc(case, count, settings.stop or "none")
    for name, method in _METHODS.items():
        if name in names:
            outcomes[name] = yield from case.once(method)
    return {name: outcomes[name] for name in names}
