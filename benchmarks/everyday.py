"""Everyday requests, answered by `auto` and by llama-cpp-python's own greedy chat, side by side."""

from pathlib import Path

import click
from llama_cpp import Llama

from collab_cli import Collab
from collab_cli.engine.request import shared_length
from collab_cli.models import resolve


@click.command()
@click.option("-m", "--model", default="smollm2-1.7b", show_default=True, help="One that does not think.")
@click.option("--max-tokens", default=128, show_default=True)
@click.option("--threads", type=int)
def main(model: str, max_tokens: int, threads: int | None) -> None:
    """Print both replies to each request on which they differ."""
    requests = Path(__file__).with_suffix(".txt").read_text(encoding="utf-8").splitlines()
    with Collab(model, threads=threads) as collab:
        ours = collab.ask_many(requests, max_tokens=max_tokens)
    path = str(resolve(model, print).path)
    llama = Llama(
        path, n_ctx=2048, n_threads=threads, n_threads_batch=threads, flash_attn=True, verbose=False
    )
    same = 0
    for answer in ours:
        messages = [{"role": "user", "content": answer.question}]
        reply = llama.create_chat_completion(messages, temperature=0, max_tokens=max_tokens)
        plain = reply["choices"][0]["message"]["content"].strip()
        same += plain == str(answer)
        if plain != str(answer):
            shared = plain[: shared_length(plain, str(answer))]
            click.echo(f"# {answer.question}\nboth: {shared}")
            click.echo(f"auto: {str(answer)[len(shared) :]}\nchat: {plain[len(shared) :]}\n")
    long = sum(answer.kind == "long" for answer in ours)
    click.echo(f"Of {len(ours)} requests, {long} took the long route and {same} got the same reply.")


if __name__ == "__main__":
    main()
