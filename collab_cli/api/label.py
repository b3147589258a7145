"""`Collab.label` and `collab label`: check the flags and the rows, then load the model and run."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, field_validator

from collab_cli.data.labels import label_set
from collab_cli.engine.engine import Engine
from collab_cli.errors import InputError
from collab_cli.evaluation.records import checked_shard
from collab_cli.labelling.checked import Checked, read_checked
from collab_cli.labelling.fields import Choices, Labeller
from collab_cli.labelling.output import Output, is_unsaved
from collab_cli.labelling.pipeline import Labelling, Part, Watcher
from collab_cli.labelling.rows import Data, Rows, open_rows, path_of
from collab_cli.labelling.store import open_store
from collab_cli.labelling.summary import Summary
from collab_cli.labelling.typed import Typed
from collab_cli.methods.prompter import Prompter
from collab_cli.methods.prompts import PromptFile
from collab_cli.methods.settings import make_settings
from collab_cli.notices import notify
from collab_cli.schemas.schema import read_schema
from collab_cli.stored import explain
from collab_cli.tables.table import Cells
from collab_cli.tables.writing import as_value, check_cells
from collab_cli.version import __version__


class Labelled(list[dict[str, Any]]):
    """The rows, with what `collab label --json` prints as `summary`."""

    summary: dict[str, Any]


class Flags(BaseModel):
    """Each field is the flag of the same name, and `name` is --as."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", str_strip_whitespace=True, coerce_numbers_to_str=True
    )

    choices: tuple[str, ...] | dict[str, str] = ()
    choices_from: Path | None = None
    given_schema: Any = Field(default=None, alias="schema")
    instruction: str = ""
    text: tuple[str, ...] = ()
    name: str | None = Field(default=None, min_length=1)
    sheet: str | None = None
    limit: int | None = Field(default=None, ge=1)
    sample: int | None = Field(default=None, ge=1)
    shard: Annotated[tuple[int, int], AfterValidator(checked_shard)] = (1, 1)
    seed: int = 0
    checked: Any = None
    precision: float | None = Field(default=None, gt=0, lt=1)
    effort: Literal["low", "normal", "high"] = "normal"
    system: str | None = None
    style: Literal["chat", "completion"] | None = None

    @field_validator("text", mode="before")
    @classmethod
    def _one_or_several(cls, names: object) -> object:
        return [names] if isinstance(names, str) else names

    @field_validator("shard", mode="before")
    @classmethod
    def _as_typed(cls, shard: object) -> object:
        return shard.split("/") if isinstance(shard, str) else shard

    def labeller(self) -> Labeller:
        labels, meanings = label_set(list(self.choices), self.choices_from)
        if self.given_schema is not None:
            if labels:
                raise InputError("Give --schema or --choice, and not both.")
            schema = read_schema(self.given_schema, as_fields=True)
            return Typed(schema, f"{self.name}_" if self.name else "", self.instruction)
        if not labels:
            raise InputError("Give the labels with --choice or --choices-from FILE, or fields with --schema.")
        if isinstance(self.choices, Mapping) and any(self.choices.values()):
            meanings = tuple(self.choices.values())
        return Choices(self.name or "label", labels, meanings, self.instruction)


def label_rows(
    load: Callable[[], Engine], prompts: dict[str, PromptFile], data: Data, **given: Any
) -> Labelled:
    flags = _flags(given)
    with _labelling(data, flags, None) as (rows, labelling, labeller):
        labelled = Labelled()
        if rows:
            with _labelled(load, prompts, labelling, labeller, flags, None) as cells:
                labelled += ({name: as_value(cell) for name, cell in row.items()} for row in cells)
        labelled.summary = labelling.summary.model_dump(mode="json")
        return labelled


def label_file(
    load: Callable[[], Engine],
    prompts: dict[str, PromptFile],
    data: str,
    out: str | os.PathLike[str],
    watcher: Watcher | None = None,
    **given: Any,
) -> Summary:
    """The rows pass through to `out`, so that memory does not grow with them."""
    flags = _flags(given)
    inputs = [path for source in (data, flags.checked, flags.choices_from) if (path := path_of(source))]
    inputs += [Path(flags.given_schema)] if isinstance(flags.given_schema, os.PathLike) else []
    output = Output(Path(out).expanduser(), inputs)
    output.check()
    with _labelling(data, flags, output) as (rows, labelling, labeller):
        for row in labelling.rows():
            check_cells(output.path, rows.kept(row), row.where)
        with _labelled(load, prompts, labelling, labeller, flags, watcher) as cells:
            output.write([*rows.columns, *labelling.new_columns.columns], cells, rows.style)
        return labelling.summary


def _flags(given: dict[str, Any]) -> Flags:
    try:
        flags = Flags(**{name: value for name, value in given.items() if value is not None})
    except ValidationError as error:
        raise InputError(f"{explain(error, flags=True).replace('--name ', '--as ', 1)}.") from None
    if flags.precision and flags.checked is None:
        raise InputError("--precision needs --checked: rows that --sample drew and you corrected.")
    if flags.sample and flags.shard != (1, 1):
        raise InputError("A sample is drawn from the whole table; drop --shard.")
    return flags


@contextmanager
def _labelling(data: Data, flags: Flags, output: Output | None) -> Iterator[tuple[Rows, Labelling, Labeller]]:
    """All that can be refused without a model."""
    labeller = flags.labeller()
    ours = [output.path, *output.inputs[1:]] if output else []
    with open_rows(data, flags.text, flags.sheet, flags.limit, ours) as rows:
        checked = Checked()
        if flags.checked is not None and rows:
            checked = read_checked(flags.checked, rows, labeller.fields)
            path = path_of(flags.checked)
            if path and path.is_file() and is_unsaved(path):
                unsaved = f"{path} has not been saved since collab wrote it"
                if flags.precision:
                    raise InputError(f"{unsaved}. Check its labels and save it, even if all are right.")
                notify(f"{unsaved}. Unless you read it, its figures mean nothing.")
        part = Part(flags.sample, flags.shard, flags.seed)
        yield rows, Labelling(rows, labeller, part, checked, flags.precision), labeller


@contextmanager
def _labelled(
    load: Callable[[], Engine],
    prompts: dict[str, PromptFile],
    labelling: Labelling,
    labeller: Labeller,
    flags: Flags,
    watcher: Watcher | None,
) -> Iterator[Iterator[Cells]]:
    settings = flags.model_dump(include={"effort", "system", "style"})
    prompter = Prompter(load(), make_settings(**settings), prompts)
    models = [file.sha256() for file in prompter.engine.files]
    with open_store([__version__, models, settings, labeller.identity(prompter)], labeller.fields) as store:
        labelling.run(prompter, store, watcher)
        yield labelling.labelled(store)
