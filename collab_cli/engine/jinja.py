"""The Jinja dialect of chat templates. A template comes with a download, so it runs in a sandbox."""

import json
from datetime import datetime
from typing import Any, NoReturn

from jinja2 import Template, TemplateError, nodes
from jinja2.ext import Extension
from jinja2.parser import Parser
from jinja2.sandbox import ImmutableSandboxedEnvironment

# A template that printed the real date would make a seed repeat only for a day.
_TODAY = datetime(2025, 1, 1)


class _Generation(Extension):
    """`{% generation %}` marks the assistant's words for training. It renders as its body."""

    tags = {"generation"}  # noqa: RUF012

    def parse(self, parser: Parser) -> list[nodes.Node]:
        next(parser.stream)
        return parser.parse_statements(("name:endgeneration",), drop_needle=True)


def _refuse(message: str) -> NoReturn:
    raise TemplateError(message)


def _to_json(value: object, ensure_ascii: bool = False, **layout: Any) -> str:
    """Never in ASCII alone, which would spell out the tokeniser's marks."""
    return json.dumps(value, ensure_ascii=False, **layout)


_GLOBALS = {
    "raise_exception": _refuse,
    "strftime_now": _TODAY.strftime,
    # Templates for calling functions need these even when there is none to call.
    "datetime": _TODAY.strftime("%d %B %Y"),
    "functions": "",
}


def switches(think: bool) -> dict[str, object]:
    """Thinking on or off, under the names that makers give the switch."""
    return {"enable_thinking": think, "thinking": think, "thinking_budget": -1 if think else 0}


def compile_template(source: str) -> Template:
    sandbox = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols", _Generation]
    )
    sandbox.filters["tojson"] = _to_json
    return sandbox.from_string(source, _GLOBALS)
