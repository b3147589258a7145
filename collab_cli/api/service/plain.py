"""Replies with no method: a chat through the model's template, and a text continued as it stands."""

from collections.abc import Sequence
from dataclasses import replace

from collab_cli.api.service.pieces import Counts, Cutter, Emit, Logprob, Options, Piece
from collab_cli.engine.request import Completion, Markers, Prompt, Request, Step, Task
from collab_cli.llama import Tokens
from collab_cli.methods.prompter import Prompter

_CHAT_TOKENS, _TEXT_TOKENS = 4096, 16
"""The longest reply, unless the caller says."""
_NO_MARKERS = Markers(open="\udfff", close="\udfff")
"""No text holds a lone surrogate, so nothing is taken for a thought."""


def chat(prompter: Prompter, prompt: Prompt, options: Options, emit: Emit) -> Task[Counts]:
    counts = Counts(len(prompt.tokens))
    yield [_Reply(prompter, options, index, counts, emit).chat(prompt) for index in range(options.n)]
    return counts


def continue_texts(
    prompter: Prompter, texts: Sequence[Tokens], options: Options, emit: Emit, generate: bool
) -> Task[Counts]:
    """The replies to the first text come first."""
    counts = Counts(sum(map(len, texts)))
    prompts = [_bare(tokens) for tokens in texts for _ in range(options.n)]
    if options.echo:
        scores = {}
        if options.top is not None:
            # One by one: each fills a batch, and the logits of many at once would take gigabytes.
            for tokens in dict.fromkeys(texts):
                scores[tokens] = yield from _score(prompter, tokens, options.top)
            counts.scored = counts.prompt - len(texts)
        for index, prompt in enumerate(prompts):
            shown = prompt.tokens[_has_opening(prompter, prompt.tokens) :]
            text = b"".join(map(prompter.vocabulary.piece, shown))
            emit(Piece(index, text.decode(errors="replace"), logprobs=scores.get(prompt.tokens, [])))
    if generate:
        yield [_Reply(prompter, options, index, counts, emit).text(one) for index, one in enumerate(prompts)]
    else:
        for index in range(len(prompts)):
            emit(Piece(index, finish="length"))
    return counts


def _bare(tokens: Tokens) -> Prompt:
    return Prompt(tokens, opens_reply=True, markers=_NO_MARKERS)


def _has_opening(prompter: Prompter, tokens: Tokens) -> bool:
    return prompter.vocabulary.adds_bos and tokens[0] == prompter.vocabulary.bos


def _score(prompter: Prompter, tokens: Tokens, top: int) -> Task[list[Logprob]]:
    vocabulary = prompter.vocabulary
    first = Logprob(vocabulary.piece(tokens[0]), None, shown=not _has_opening(prompter, tokens))
    if len(tokens) == 1:
        return [first]
    [[scored]] = yield [Request([_bare(tokens[:1])], 1, continuation=tokens[1:], top=top)]
    steps = filter(None, [*scored.steps, scored.stop_step])
    return [first, *(Logprob.of(step, vocabulary) for step in steps)]


class _Reply:
    """Listens to one sample, and passes on its pieces."""

    def __init__(self, prompter: Prompter, options: Options, index: int, counts: Counts, emit: Emit) -> None:
        self._prompter = prompter
        self._options = options
        self._index = index
        self._counts = counts
        self._emit = emit
        self._cutter = Cutter(options.stop)
        self._chosen = self._thought = 0

    def chat(self, prompt: Prompt) -> Request:
        """A model may think though it was not asked to, so a thought is always allowed."""
        most = self._prompter.settings.max_tokens or _CHAT_TOKENS

        def within_limit(answer: str) -> bool:
            """The engine's own limit leaves out the thought, and callers expect theirs to cover it."""
            self._chosen += 1
            return self._chosen < most

        return replace(
            self._request(prompt, most),
            stop=self._options.stop,
            thought_tokens=self._prompter.settings.think_tokens,
            thought_sampling=self._prompter.sampling,
            check=within_limit,
            scored=self._options.top is not None,
            on_text=lambda text: self._emit(Piece(self._index, text)),
            on_thought=self._think,
            on_step=lambda step: self._emit(Piece(self._index, logprobs=self._logprobs(step))),
            on_done=self._end_chat,
        )

    def text(self, prompt: Prompt) -> Request:
        """The engine trims an answer, and here white space matters, so the text is made from the tokens."""
        return replace(
            self._request(prompt, self._prompter.settings.max_tokens or _TEXT_TOKENS),
            check=lambda answer: not self._cutter.stopped,
            on_step=self._write,
            on_done=self._end_text,
        )

    def _request(self, prompt: Prompt, most: int) -> Request:
        """A reply to one prompt of several is the same as to that prompt alone."""
        sample = self._index % self._options.n
        seed, top = str(self._prompter.settings.seed), self._options.top or 0
        return Request([prompt], most, range(sample, sample + 1), seed, self._prompter.sampling, top=top)

    def _logprobs(self, step: Step) -> list[Logprob]:
        return [] if self._options.top is None else [Logprob.of(step, self._prompter.vocabulary)]

    def _think(self, text: str) -> None:
        self._thought = self._chosen
        self._emit(Piece(self._index, thought=text))

    def _end_chat(self, completion: Completion) -> None:
        self._counts.completion += self._chosen
        self._counts.reasoning += self._thought
        self._emit(Piece(self._index, finish="stop" if completion.finish == "stop" else "length"))

    def _write(self, step: Step) -> None:
        vocabulary = self._prompter.vocabulary
        if not self._cutter.stopped:
            self._counts.completion += 1
            # A control token is not shown, unless it is a stop string, as in an editor's code completion.
            hidden = (
                vocabulary.is_control(step.token) and vocabulary.text(step.token) not in self._options.stop
            )
            text = self._cutter.add(b"" if hidden else vocabulary.piece(step.token))
            self._emit(Piece(self._index, text, logprobs=self._logprobs(step)))

    def _end_text(self, completion: Completion) -> None:
        # Harnesses drop the last entry of an echo as the generated one, so an ending needs an entry too.
        ending = completion.stop_step if self._options.echo and not self._cutter.stopped else None
        stopped = self._cutter.stopped or completion.finish == "stop"
        logprobs = self._logprobs(ending) if ending else []
        self._emit(Piece(self._index, self._cutter.rest(), "", logprobs, "stop" if stopped else "length"))
