"""The plain baseline: a `Llama` object for each wording, and one sample after another.

It serves the product's own methods and picks tokens with the product's sampler, so prompts, filters and
random streams are the same. Each object keeps the prefix it has cached, as `Llama.generate` does.

    python -m benchmarks.loop JOB_AS_JSON [SCALE]

SCALE multiplies the cost of generating, but not of prompts, to stand for that many times the chains.
"""

import sys
import time
from contextlib import suppress
from dataclasses import replace

import numpy as np
from llama_cpp import Llama, llama_get_logits_ith

from benchmarks.cases import problems_of, vocabulary_of
from benchmarks.job import Job, Run
from collab_cli.engine.request import Completion, Request, Task, shared_length
from collab_cli.engine.sample import Sample
from collab_cli.llama import Tokens
from collab_cli.llama.context import Logits
from collab_cli.methods.registry import BUILT_IN
from collab_cli.models import resolve

_PROMPT_ROOM = 1536


class Loop:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._file = resolve(job.model, lambda message: None)
        self._run = Run()
        self._loading = self._prompting = 0.0
        self._unused = [self._load()]
        self._llamas: dict[tuple[Tokens, int], Llama] = {}
        self._vocabulary = vocabulary_of(self._unused[0])
        self._problems = problems_of(job, self._file, self._unused[0])

    def measure(self, scale: float) -> Run:
        started, self._loading = time.perf_counter(), 0.0
        for problem in self._problems:
            self._serve(BUILT_IN[self._job.method].run(problem))
        generating = time.perf_counter() - started - self._loading - self._prompting
        self._run.seconds = self._prompting + scale * generating
        self._run.generated_tokens = round(scale * self._run.generated_tokens)
        return self._run

    def _serve(self, task: Task[object]) -> None:
        with suppress(StopIteration):
            requests = next(task)
            while True:
                requests = task.send([[self._draw(one, index) for index in one.samples] for one in requests])

    def _draw(self, request: Request, index: int) -> Completion:
        # A plain loop filters a paraphrase once it is written, and works out no confidence.
        sample = Sample(replace(request, check=None, scored=False), index, sys.maxsize, self._vocabulary)
        llamas = [self._llama(prompt.prefix, place) for place, prompt in enumerate(request.prompts)]
        for llama, prompt in zip(llamas, request.prompts, strict=True):
            self._read(llama, prompt.tokens)
        while True:
            sample.advance([self._logits(llama) for llama in llamas])
            self._run.generated_tokens += 1
            if sample.finish:
                return sample.completion()
            for llama in llamas:
                llama.eval(sample.tokens[-1:])

    def _read(self, llama: Llama, prompt: Tokens) -> None:
        started = time.perf_counter()
        llama.n_tokens = shared_length(llama.input_ids[: llama.n_tokens].tolist(), prompt[:-1])
        rest = prompt[llama.n_tokens :]
        llama.eval(rest)
        # One token replayed for its logits belongs to the sample, and scales with the samples.
        if len(rest) > 1:
            self._logits(llama)
            self._prompting += time.perf_counter() - started
        self._run.prompt_tokens += len(rest)

    def _logits(self, llama: Llama) -> Logits:
        return np.ctypeslib.as_array(llama_get_logits_ith(llama.ctx, -1), shape=(self._vocabulary.size,))

    def _llama(self, prefix: Tokens, place: int) -> Llama:
        """Over many questions the paraphraser has its own, so that no prefix displaces another."""
        key = (prefix if self._job.shots else (), place)
        if key not in self._llamas:
            self._llamas[key] = self._unused.pop() if self._unused else self._load()
        return self._llamas[key]

    def _load(self) -> Llama:
        started, threads = time.perf_counter(), self._job.threads
        llama = Llama(
            str(self._file.path),
            n_gpu_layers=-1,
            n_ctx=_PROMPT_ROOM + (self._job.settings.get("max_tokens") or 0),
            n_threads=threads,
            n_threads_batch=threads,
            flash_attn=True,
            verbose=False,
        )
        self._loading += time.perf_counter() - started
        return llama


if __name__ == "__main__":
    loop = Loop(Job.model_validate_json(sys.argv[1]))
    print(loop.measure(float(sys.argv[2]) if sys.argv[2:] else 1).model_dump_json())
