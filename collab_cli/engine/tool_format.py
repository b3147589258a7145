"""How a call is written: JSON between tags, as Qwen3, SmolLM3 and Hermes were trained to.

A model whose template knows no tools, or writes calls otherwise, is taught the same in its system message.
"""

import json
import re
from collections.abc import Sequence
from itertools import groupby
from typing import Any

from collab_cli.engine.thoughts import Turn

Tool = dict[str, Any]
"""As in OpenAI's API: {"type": "function", "function": {"name", "description", "parameters"}}."""

OPEN, CLOSE = "<tool_call>", "</tool_call>"
_INSTRUCTION = f"""You have these tools, each described on a line of JSON:
<tools>
{{tools}}
</tools>

To use a tool, reply in this form, once for each call:
{OPEN}
{{{{"name": "the tool's name", "arguments": {{{{"a parameter": "its value"}}}}}}}}
{CLOSE}
You will then be sent the result. If no tool is needed, or you have the result, reply in plain words."""


def head(name: str) -> str:
    """What stands between a call's opening line and its arguments."""
    return f'{{"name": {as_json(name)}, "arguments":'


def written(name: str, arguments: object) -> str:
    return f"{OPEN}\n{head(name)} {as_json(arguments)}}}\n{CLOSE}"


def is_written_in(rendered: str, name: str, arguments: object) -> bool:
    """Whether a template has written this call in our form, white space apart."""
    return _unspaced(written(name, arguments)) in _unspaced(rendered)


def as_plain_turns(turns: Sequence[Turn], tools: Sequence[Tool]) -> list[Turn]:
    """The general format: the system message lists the tools, and the user brings their results."""
    plain = [
        {"role": "user", "content": f"<tool_response>\n{turn['content']}\n</tool_response>"}
        if turn["role"] == "tool"
        else turn
        for turn in turns
    ]
    if tools:
        listed = "\n".join(as_json(tool["function"]) for tool in tools)
        place = int(plain[0]["role"] == "system")
        plain.insert(place, {"role": "system", "content": _INSTRUCTION.format(tools=listed)})
    runs = [list(run) for _, run in groupby(plain, lambda turn: turn["role"])]
    return [run[-1] | {"content": "\n\n".join(turn["content"] for turn in run)} for run in runs]


def as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _unspaced(text: str) -> str:
    return re.sub(r"\s", "", text)
