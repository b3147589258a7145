"""`collab prompts`: show the prompt files, or copy them out for editing."""

from pathlib import Path

import click

from collab_cli.cli.console import notice, printable
from collab_cli.errors import InputError


@click.command("prompts")
@click.argument("names", metavar="[NAME]...", nargs=-1)
@click.option("--write", type=click.Path(file_okay=False, path_type=Path), help="Copy them to this folder.")
@click.option("--prompts", type=click.Path(path_type=Path), metavar="DIR", help="Your own prompt files.")
def command(names: tuple[str, ...], write: Path | None, prompts: Path | None) -> None:
    """Show the prompts in use, or copy them out for editing.

    \b
    Examples:
      collab prompts answer
      collab prompts --write my-prompts
      collab ask --prompts my-prompts "Who wrote Middlemarch?"
    """
    from collab_cli.methods.prompts import load_prompts, prompt_files
    from collab_cli.stored import read_text, write_whole

    load_prompts(prompts)
    files = prompt_files(prompts)
    if unknown := set(names) - files.keys():
        raise InputError(f'There is no prompt "{min(unknown)}"; the names are {", ".join(files)}.')
    for name in names or files:
        text = read_text(files[name])
        if not write:
            click.echo(printable(f"# {name}: {files[name]}\n{text}"))
        elif (target := write / files[name].name).exists():
            notice(f"Kept {target}, which was there already.")
        else:
            write_whole(target, text.encode())
    if write:
        notice(f"The prompts are in {write}. Edit them, and pass --prompts {write} to ask or eval.")
