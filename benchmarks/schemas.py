"""How many of a file's JSON Schemas are accepted, and whether every finished output validates."""

import json
from collections import Counter
from contextlib import closing
from typing import TextIO

import click
import jsonschema

from collab_cli.api.asker import Asker
from collab_cli.engine.engine import Hardware, open_engine
from collab_cli.engine.request import Task
from collab_cli.errors import CollabError, InputError
from collab_cli.methods.prompter import Prompter
from collab_cli.methods.prompts import load_prompts

_REQUEST = "Invent an example."


@click.command()
@click.argument("file", type=click.File(encoding="utf-8"))
@click.option("-m", "--model", default="smollm2-135m", show_default=True)
@click.option("--max-tokens", default=300, show_default=True)
@click.option("--threads", type=int)
def main(file: TextIO, model: str, max_tokens: int, threads: int | None) -> None:
    """Each line of FILE has an `id` and a `schema`."""

    def task(row: dict) -> Task[str]:
        try:
            asker = Asker.of((), schema=row["schema"], effort="low", max_tokens=max_tokens)
        except InputError:
            return "refused"
        try:
            problem = asker.problem(Prompter(engine, asker.settings, prompts), asker.question(_REQUEST))
            answer = yield from asker.answer(problem)
        except CollabError as error:
            click.echo(f"{row['id']}: {error}", err=True)
            return "error"
        schema = asker.blank.schema.json
        return (
            "valid"
            if jsonschema.validators.validator_for(schema)(schema).is_valid(answer.value)
            else "INVALID"
        )

    prompts = load_prompts()
    with closing(open_engine([model], Hardware(threads), print)) as engine:
        click.echo(json.dumps(Counter(engine.run(task(json.loads(line)) for line in file))))


if __name__ == "__main__":
    main()
