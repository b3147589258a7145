"""`collab models`: list, fetch and delete models, and choose the default."""

import click

from collab_cli.cli.console import notice, out, print_json, printable


@click.group("models")
def command() -> None:
    """List, download and delete models, and choose the default.

    A MODEL is a name from `collab models list`, a GGUF file, a safetensors folder, hf:owner/repo[:quant]
    or ollama:name[:tag].

    \b
    Examples:
      collab models pull qwen3-4b
      collab models default qwen3-4b
    """


@command.command("list")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object a model.")
def list_(as_json: bool) -> None:
    """Show the known models, and what Ollama, LM Studio and the Hugging Face cache hold.

    \b
    Example:
      collab models list
    """
    from rich.table import Table

    from collab_cli.models.listing import describe
    from collab_cli.models.store import readable_size
    from collab_cli.paths import models_dir

    rows = describe(notice)
    if as_json:
        for row in rows:
            print_json(row)
        return
    table = Table(box=None, pad_edge=False)
    table.add_column("name", overflow="fold")
    table.add_column("quant", no_wrap=True)
    table.add_column("size", justify="right", no_wrap=True)
    table.add_column("state")
    for row in rows:
        place = f"in {row['kept_by']}" if "kept_by" in row else "on disk" if row["path"] else ""
        state = filter(None, [place, "unusable" * (row.get("usable") is False), "default" * row["default"]])
        size = readable_size(row["bytes"]) if row["bytes"] else ""
        table.add_row(printable(row["name"]), printable(row["quant"] or ""), size, ", ".join(state))
    out().print(table)
    notice(f"Models are kept in {models_dir()}")


@command.command()
@click.argument("models", metavar="[MODEL]...", nargs=-1)
def pull(models: tuple[str, ...]) -> None:
    """Download or convert models, and print their paths.

    With no MODEL, get the default one. A model that is on disk is left as it is.

    \b
    Examples:
      collab models pull qwen3-4b
      collab models pull hf:Qwen/Qwen3-8B-GGUF:Q6_K
      collab models pull ./my-finetune:Q4_K_M
    """
    from collab_cli.models import resolve

    for spec in models or (None,):
        click.echo(resolve(spec, notice).path)


@command.command()
@click.argument("models", metavar="MODEL...", nargs=-1, required=True)
def rm(models: tuple[str, ...]) -> None:
    """Delete models that collab downloaded or converted.

    \b
    Example:
      collab models rm smollm2-135m
    """
    from collab_cli.models.choose import remove

    for spec in models:
        remove(spec, notice)
        notice(f"Deleted {spec}.")


@command.command()
@click.argument("model", required=False)
@click.option("--unset", is_flag=True, help="Forget the saved default.")
def default(model: str | None, unset: bool) -> None:
    """Show or set the model that is used when there is no -m.

    \b
    Examples:
      collab models default
      collab models default qwen3-8b
    """
    from collab_cli.models import choose
    from collab_cli.models.settings import save_default

    if unset and model is not None:
        raise click.UsageError("give MODEL or --unset, not both")
    if unset:
        save_default(None)
    choice = choose.default() if model is None else choose.set_default(model)
    click.echo(printable(choice.spec))
    if not choose.located(choice).on_disk:
        notice("It is not on disk yet; the first use or `collab models pull` fetches it.")
