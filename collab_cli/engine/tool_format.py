"""How a call is written: JSON between tags, as Qwen3, SmolLM3 and Hermes were trained to.

A model whose template knows no tools, or writes calls otherwise, is taught the same in its system message.
"""

import json
import re
from collections.abc import Sequence
from itertools import groupby
from typing import Any

from collab_cli.engine.thoughts import Turn
from collab_cli.engine.tokeniser import fenced

Tool = dict[str, Any]
"""As in OpenAI's API: {"type": "function", "function": {"name", "description", "parameters"}}."""

OPEN, CLOSE = "<tool_call>", "</tool_call>"
_INSTRUCTION = f"""You are talking with a user, and you have these tools:
<tools>
{{tools}}
</tools>

Most messages need no tool. Answer those in plain words, as you always do.
Only if the user asks for just what one of the tools does, call it in this form:
{OPEN}
{{{{"name": "the tool's name", "arguments": {{{{"a parameter": "its value"}}}}}}}}
{CLOSE}
If no tool fits the message, do not call one, and answer in plain words."""
_AFTER_RESULTS = "Go on. If that is all you need, explain the result to me in words."


def head(name: str) -> str:
    """What stands between a call's opening line and its arguments."""
    return f'{{"name": {as_json(name)}, "arguments":'


def written(name: str, arguments: object) -> str:
    return f"{OPEN}\n{head(name)} {as_json(arguments)}}}\n{CLOSE}"


def as_result(text: str) -> str:
    return f"<tool_response>\n{text}\n</tool_response>"


def is_written_in(rendered: str, name: str, arguments: object) -> bool:
    """Whether a template has written this call in our form, white space apart."""
    return _unspaced(written(name, arguments)) in _unspaced(rendered)


def as_plain_turns(turns: Sequence[Turn], tools: Sequence[Tool]) -> list[Turn]:
    """The general format: the system message lists the tools, and the user brings their results."""
    plain: list[Turn] = []
    for are_results, run in groupby(turns, lambda turn: turn["role"] == "tool"):
        if are_results:
            results = "\n".join(_quoted(turn["content"]) for turn in run)
            plain.append({"role": "user", "content": f"{results}\n\n{_AFTER_RESULTS}"})
        else:
            plain += run
    if tools:
        listed = "\n".join(as_json(tool["function"]) for tool in tools)
        place = int(plain[0]["role"] == "system")
        plain.insert(place, {"role": "system", "content": _INSTRUCTION.format(tools=listed)})
    runs = [list(run) for _, run in groupby(plain, lambda turn: turn["role"])]
    return [run[-1] | {"content": "\n\n".join(turn["content"] for turn in run)} for run in runs]


def _quoted(result: str) -> str:
    """A small model copies tags that it does not know."""
    return f"The tool's result is:\n{fenced(result)}"


def as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _unspaced(text: str) -> str:
    return re.sub(r"\s", "", text)
