"""The JSON of a reply, whole or in chunks."""

import time
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any
from uuid import uuid4

from collab_cli.engine.template import ToolCall
from collab_cli.engine.tool_format import as_json
from collab_cli.server.schema import CompletionBody
from collab_cli.server.worker import Finished
from collab_cli.server.writer import Counts, Logprob, Options, Piece, joined

Json = dict[str, Any]
_LEAST = -9999.0
"""JSON has no minus infinity, and the OpenAI API gives this."""


class Reply(ABC):
    _PREFIX: str
    _WHOLE: str
    _CHUNK: str

    def __init__(self, body: CompletionBody, options: Options) -> None:
        self._body = body
        self._options = options
        self._begun: set[int] = set()
        self._head = {"id": f"{self._PREFIX}-{uuid4().hex}", "created": int(time.time()), "model": body.model}

    def whole(self, pieces: Sequence[Piece], finished: Finished) -> Json:
        replies = joined(pieces)
        choices = [self._choice(reply, streamed=False) for reply in replies]
        if len(replies) > 1:
            for choice, reply in zip(choices, replies, strict=True):
                choice["collab"] = reply.verdict.model_dump()
        rest = {"choices": choices, "usage": _usage(finished), "collab": replies[0].verdict.model_dump()}
        return self._head | {"object": self._WHOLE} | rest

    def chunks(self, pieces: Sequence[Piece]) -> Iterator[Json]:
        """The one with a reply's `finish_reason` holds nothing else of it, since some clients stop there."""
        for piece in joined(pieces):
            parts = piece.text, piece.thought, piece.calls, piece.refusal, piece.logprobs
            if any(parts) or piece.index not in self._begun:
                yield self._chunk([self._choice(replace(piece, finish=None), streamed=True)])
            if piece.finish:
                end = self._choice(Piece(piece.index, finish=piece.finish), streamed=True)
                yield self._chunk([end]) | {"collab": piece.verdict.model_dump()}

    def last_chunks(self, finished: Finished) -> list[Json]:
        return (
            [self._chunk([]) | {"usage": _usage(finished)}] if self._body.stream_options.include_usage else []
        )

    def _chunk(self, choices: list[Json]) -> Json:
        usage = {"usage": None} if self._body.stream_options.include_usage else {}
        return self._head | {"object": self._CHUNK, "choices": choices} | usage

    def _choice(self, piece: Piece, streamed: bool) -> Json:
        logprobs = None if self._options.top is None else self._logprobs(piece)
        rest = {"logprobs": logprobs, "finish_reason": piece.finish}
        content = self._content(piece, streamed)
        self._begun.add(piece.index)
        return {"index": piece.index} | content | rest

    @abstractmethod
    def _content(self, piece: Piece, streamed: bool) -> Json: ...

    @abstractmethod
    def _logprobs(self, piece: Piece) -> Json: ...


class ChatReply(Reply):
    _PREFIX, _WHOLE, _CHUNK = "chatcmpl", "chat.completion", "chat.completion.chunk"

    def __init__(self, body: CompletionBody, options: Options) -> None:
        super().__init__(body, options)
        self._calls: Counter[int] = Counter()

    def _content(self, piece: Piece, streamed: bool) -> Json:
        opening: Json = {"role": "assistant", "content": None if piece.calls or piece.refusal else ""}
        calls = [self._call(piece.index, call, streamed) for call in piece.calls]
        parts: Json = {"content": piece.text, "reasoning_content": piece.thought, "tool_calls": calls}
        parts["refusal"] = piece.refusal
        message = {} if piece.index in self._begun else opening
        message |= {name: part for name, part in parts.items() if part}
        return {"delta": message} if streamed else {"message": {"refusal": None} | message}

    def _call(self, index: int, call: ToolCall, streamed: bool) -> Json:
        place = {"index": self._calls[index]} if streamed else {}
        self._calls[index] += 1
        function = {"name": call.name, "arguments": as_json(call.arguments)}
        return place | {"id": f"call_{uuid4().hex[:24]}", "type": "function", "function": function}

    def _logprobs(self, piece: Piece) -> Json:
        def entry(token: bytes, logprob: float) -> Json:
            return {"token": _spelled(token), "logprob": max(_LEAST, logprob), "bytes": list(token)}

        content = [
            entry(one.piece, one.logprob or 0.0)
            | {"top_logprobs": [entry(*rival) for rival in one.top[: self._options.top]]}
            for one in piece.logprobs
        ]
        return {"content": content, "refusal": None}


class TextReply(Reply):
    _PREFIX, _WHOLE, _CHUNK = "cmpl", "text_completion", "text_completion"

    def __init__(self, body: CompletionBody, options: Options) -> None:
        super().__init__(body, options)
        self._written: Counter[int] = Counter()

    def _content(self, piece: Piece, streamed: bool) -> Json:
        return {"text": piece.text}

    def _logprobs(self, piece: Piece) -> Json:
        entries = piece.logprobs
        return {
            "tokens": [_spelled(one.piece) for one in entries],
            "token_logprobs": [one.logprob and max(_LEAST, one.logprob) for one in entries],
            "top_logprobs": [self._rivals(one) for one in entries],
            "text_offset": [self._offset(piece.index, one) for one in entries],
        }

    def _rivals(self, entry: Logprob) -> dict[str, float] | None:
        """The token itself is always among them."""
        if entry.logprob is None:
            return None
        rivals: dict[str, float] = {}
        for token, logprob in (*entry.top[: self._options.top], (entry.piece, entry.logprob)):
            rivals.setdefault(_spelled(token), max(_LEAST, logprob))
        return rivals

    def _offset(self, index: int, entry: Logprob) -> int:
        """In characters. Each is counted at its first byte, as a token can hold part of one."""
        offset = self._written[index]
        self._written[index] += sum(byte & 0xC0 != 0x80 for byte in entry.piece) * entry.shown
        return offset


def _spelled(token: bytes) -> str:
    """Part of a character is written with escapes, which keeps different tokens apart."""
    return token.decode(errors="backslashreplace")


def _usage(finished: Finished) -> Json:
    counts: Counts = finished.result
    return {
        "prompt_tokens": counts.prompt,
        "completion_tokens": counts.completion,
        "total_tokens": counts.prompt + counts.completion,
        "prompt_tokens_details": {
            "cached_tokens": max(0, counts.prompt - counts.scored - finished.prefilled)
        },
        "completion_tokens_details": {"reasoning_tokens": counts.reasoning},
    }
