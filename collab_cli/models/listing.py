"""The rows of `collab models list`."""

from typing import NotRequired, TypedDict

from collab_cli.errors import InputError
from collab_cli.llama.parts import total_size
from collab_cli.models.choose import Choice, default, known, located, others
from collab_cli.models.sources import Folder, Repository
from collab_cli.models.store import Notify


class Row(TypedDict):
    name: str
    source: str
    quant: str | None
    path: str | None
    bytes: int | None
    default: bool
    kept_by: NotRequired[str]
    usable: NotRequired[bool]


def describe(notify: Notify) -> list[Row]:
    """collab's models, then other programs', then the default if it is a file somewhere else."""
    try:
        chosen = located(default())
    except InputError as error:
        notify(str(error))
        chosen = None
    choices = [located(choice) for choice in known()]
    paths = {choice.path for choice in choices}
    choices += [choice for choice in others() if choice.path not in paths or not choice.on_disk]
    if chosen and chosen.spec not in {choice.spec for choice in choices}:
        choices = [choice for choice in choices if choice.path != chosen.path] + [chosen]
    return [_row(choice, bool(chosen and choice.spec == chosen.spec), notify) for choice in choices]


def _row(choice: Choice, is_default: bool, notify: Notify) -> Row:
    row = Row(
        name=choice.name,
        source=str(choice.source),
        quant=choice.source.quant if isinstance(choice.source, Folder | Repository) else None,
        path=str(choice.path) if choice.on_disk else None,
        bytes=total_size(choice.path) if choice.on_disk else choice.entry.bytes,
        default=is_default,
    )
    if choice.keeper:
        if fault := choice.fault():
            notify(fault)
        row["kept_by"], row["usable"] = choice.keeper, not fault
    return row
