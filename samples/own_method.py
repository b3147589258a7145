"""A method of your own: state the question twice. docs/plugins.md explains each line.

collab eval samples/facts.jsonl --plugin samples/own_method.py --method origin,reread
"""

from collab_cli import Method, Trace


def reread(problem):
    wording = f"{problem.text} Read the question again: {problem.text}"
    # Yield a list of requests, and get back a list of completions for each.
    [completions] = yield [problem.request(wording)]
    return Trace.of(completions)


REREAD = Method("reread", reread)
