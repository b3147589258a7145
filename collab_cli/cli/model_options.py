"""The flags that choose a model and say how to decode, shared by `ask`, `eval` and `ablate`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from collab_cli.api.collab import Collab

Command = Callable[..., Any]
Flag = Callable[[Command], Command]


def flags(*options: Flag) -> Flag:
    def add(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return add


def _one_of(flag: str, values: str, text: str, **more: Any) -> Flag:
    return click.option(flag, type=click.Choice(values.split()), help=text, **more)


def _switch(name: str, text: str) -> Flag:
    return click.option(f"--{name}/--no-{name}", default=None, help=f"{text}  [default: on]")


def _count(*names: str, text: str) -> Flag:
    return click.option(*names, type=int, metavar="N", help=text)


def _number(name: str, text: str) -> Flag:
    return click.option(name, type=float, metavar="X", help=text)


model_flags = flags(
    click.option(
        "-m",
        "--model",
        "models",
        metavar="MODEL",
        multiple=True,
        help="A name from `collab models list`, a GGUF file, hf:owner/repo[:quant] or "
        "ollama:name[:tag]; repeat to fuse.",
    ),
    _count("--threads", text="CPU threads.  [default: the free performance cores]"),
    _count("--gpu-layers", text="Most layers to put on the GPU.  [default: all that fit]"),
    _count("--ctx", text="Tokens of cache.  [default: as needed]"),
    _one_of(
        "--contexts", "shared separate", "One llama.cpp context, or one for each wording.", default="shared"
    ),
    click.option(
        "--drafts/--no-drafts",
        default=None,
        help="Guess tokens ahead, to write faster.  [default: where that cannot change an answer]",
    ),
    click.option("--prompts", type=click.Path(path_type=Path), metavar="DIR", help="Your own prompt files."),
)

plugin_flag = click.option(
    "--plugin", "plugins", metavar="FILE", multiple=True, help="A Python file with methods of your own."
)

answer_flags = flags(
    _count("--seed", text="Seed of all sampling.  [default: 0]"),
    _one_of("--preset", "self-collab self-consistency", "A paper's settings, without our additions."),
    _one_of("--style", "chat completion", "Prompt style.  [default: completion after examples, else chat]"),
    click.option(
        "--think/--no-think",
        default=None,
        help="Let the model think first.  [default: only if it can do nothing else]",
    ),
    _count("--think-tokens", text="Longest thought.  [default: 1024]"),
    _count("--max-tokens", text="Longest answer.  [default: 32; direct 20; a chain 1000; a long one 2048]"),
    _one_of("--fusion", "logit prob", "Average logits or probabilities.  [default: logit]"),
    _count("--attempts", text="Most paraphrases to try.  [default: 3 for each one wanted]"),
    _number("--paraphrase-temperature", "Temperature of paraphrases.  [default: 1.0]"),
    _number("--paraphrase-top-p", "Top-p of paraphrases.  [default: 0.95]"),
    _switch("filters", "Check paraphrases' names, negation and meaning."),
)

method_flags = flags(
    _one_of("--effort", "low normal high", "How much work auto does.  [default: normal]"),
    _count("-k", "--paraphrases", text="Paraphrases to fuse with the question.  [default: 4]"),
    _number("--temperature", "Temperature of long answers, chains and thoughts.  [default: the model's]"),
    _number("--top-p", "Their top-p.  [default: the model's]"),
    _count("--top-k", text="Their top-k; 0 is off.  [default: the model's]"),
    _number("--presence-penalty", "Against tokens that were used.  [default: the model's, in long answers]"),
    _number("--frequency-penalty", "The same, for each use."),
    _number("--repetition-penalty", "The same, as a factor; 1 is off."),
    _one_of("--stop", "exact adaptive none", "End a vote early.  [default: none; for auto, adaptive]"),
    _switch("force-answer", "Ask a chain that gave no answer for one."),
    _switch("pool", "Count spellings of one answer together."),
)


def open_model(given: dict[str, Any]) -> "Collab":
    """Removes the flags of `Collab` from `given`. The model is loaded once the rest has been checked."""
    from collab_cli.api.collab import Collab

    names = ("threads", "gpu_layers", "ctx", "contexts", "drafts", "prompts", "plugins")
    return Collab(
        given.pop("models"), **{name: given.pop(name) for name in names if name in given}, lazy=True
    )
