import sys
from typing import Any
from urllib.parse import urlsplit

import click

from collab_cli.cli.console import notice
from collab_cli.cli.model_options import answer_flags, method_flags, model_flags, open_model, plugin_flag
from collab_cli.errors import InputError


@click.command("serve")
@click.option(
    "--host",
    default="127.0.0.1",
    metavar="ADDRESS",
    show_default=True,
    help="Where to listen. One that other computers can reach needs --api-key.",
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8080,
    metavar="N",
    show_default=True,
    help="0 takes a free one.",
)
@click.option(
    "--api-key", envvar="COLLAB_API_KEY", show_envvar=True, metavar="KEY", help="Clients must send this key."
)
@click.option(
    "--allow-origin", "origins", metavar="ORIGIN", multiple=True, help="A web page that may use the server."
)
@click.option(
    "--max-requests",
    type=click.IntRange(1, 4096),
    default=64,
    metavar="N",
    show_default=True,
    help="Most requests that run or wait; more get a 429.",
)
@click.option(
    "-f", "--file", "files", metavar="PATH", multiple=True, help="Methods answer from this file or folder."
)
@click.option("--passages", type=int, metavar="K", help="Most passages to read.  [default: up to 4]")
@click.option("--footer", is_flag=True, help="Also write a method's confidence and sources below its answer.")
@click.option("-s", "--system", metavar="TEXT", help="A system message for requests that have none.")
@click.option("-n", "--samples", type=int, metavar="N", help="Chains to vote over.  [default: 5]")
@plugin_flag
@model_flags
@method_flags
@answer_flags
def command(
    host: str,
    port: int,
    api_key: str | None,
    origins: tuple[str, ...],
    max_requests: int,
    files: tuple[str, ...],
    footer: bool,
    **given: Any,
) -> None:
    """Serve the model to programs that speak the OpenAI API.

    A request's model name picks the method: NAME is plain chat, and NAME:auto, NAME:collab and NAME:sc add
    a confidence. The flags of `ask` set what a request leaves out. Without --seed, each draws its own.

    \b
    Examples:
      collab serve -m qwen3-4b
      collab serve -f docs/ --footer
      collab serve --host 0.0.0.0 --api-key "$KEY"
    """
    from collab_cli.documents.limits import MAX_FILE_BYTES
    from collab_cli.server.guard import Access
    from collab_cli.server.run import listen, serve
    from collab_cli.server.service import Documents, Service

    access = Access((api_key or "").strip(), [_origin(one) for one in origins], max_requests)
    with listen(host, port, bool(access.api_key)) as listener, open_model(given) as model:
        piped = sys.stdin.buffer.read(MAX_FILE_BYTES + 1) if "-" in files else None
        service = Service(model, Documents(files, piped) if files else None, footer, given)
        name, device = service.engine.name, service.engine.device
        methods = ", ".join(f":{method}" for method in service.methods)
        names = f"Ask for the model {name}, alone for plain chat or followed by one of {methods}"
        serve(service, listener, access, lambda url: notice(f"Serving {name} on {device} at {url}\n{names}"))


def _origin(given: str) -> str:
    """As a browser writes it. An address copied from the address bar has a path too."""
    try:
        parts = urlsplit(given.strip().lower())
    except ValueError:
        parts = None
    if not parts or not parts.scheme or not parts.netloc or "*" in parts.netloc:
        raise InputError(f'--allow-origin: "{given}" is no origin; give one such as http://localhost:3000.')
    usual_port = {"http": ":80", "https": ":443"}.get(parts.scheme, "")
    return f"{parts.scheme}://{parts.netloc.removesuffix(usual_port)}"
