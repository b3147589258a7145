"""Which samples run, and which wait for a lane.

Lanes are shared between callers. An interactive job is a caller of its own, and all other jobs are one.
"""

from bisect import insort, insort_left
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from collab_cli.engine.job import Job
from collab_cli.engine.pool import ContextPool
from collab_cli.engine.sample import Sample

_MOST_OVERTAKING = 32
"""So many samples may pass a caller that lacks room. Then the rest wait, until it has that room."""


class Admission:
    def __init__(self, pool: ContextPool, owners: Mapping[Sample, Job[Any]]) -> None:
        self._pool = pool
        self._owners = owners
        self._overtaking = 0
        self.running: list[Sample] = []
        self.waiting: list[Sample] = []
        """Older jobs' samples first, so that few jobs are open and their prompts are still cached."""

    def add(self, sample: Sample) -> None:
        insort(self.waiting, sample, key=self._age)

    def keep(self, wanted: Callable[[Sample], bool]) -> None:
        self.running = list(filter(wanted, self.running))
        self.waiting = list(filter(wanted, self.waiting))

    def preempt(self, sample: Sample) -> None:
        """Its tokens stay in the cache until the room is needed."""
        self.running.remove(sample)
        insort_left(self.waiting, sample, key=self._age)

    def admit(self) -> bool:
        """Start the samples that there is room for, and say whether there were any."""
        share = self._share()
        for surplus in reversed(self._beyond(share)):
            self.preempt(surplus)
        admitted = False
        blocked: set[object] = set()
        shut_out = False
        while sample := self._next(share, blocked):
            if self._fits(self.running, sample) or self._make_way(sample):
                self.waiting.remove(sample)
                self.running.append(sample)
                self._overtaking += shut_out
                admitted = True
            else:
                blocked.add(self._caller(sample))
                shut_out |= self._caller(sample) not in self._lanes()
            if shut_out and self._overtaking >= _MOST_OVERTAKING:
                break
        if not shut_out:
            self._overtaking = 0
        return admitted

    def _share(self) -> float:
        callers = len({self._caller(sample) for sample in (*self.running, *self.waiting)})
        return min(self._pool.pace.share, self._pool.lanes // callers) if callers > 1 else float("inf")

    def _beyond(self, share: float) -> list[Sample]:
        """The running samples that exceed their caller's share. Its first never does."""
        lanes: Counter[object] = Counter()
        beyond = []
        for sample in self.running:
            if _within(share, lanes[self._caller(sample)], sample):
                lanes[self._caller(sample)] += len(sample.request.prompts)
            else:
                beyond.append(sample)
        return beyond

    def _next(self, share: float, blocked: set[object]) -> Sample | None:
        """The first waiting sample of the caller that has the fewest lanes."""
        lanes = self._lanes()
        firsts: dict[object, Sample] = {}
        for sample in self.waiting:
            firsts.setdefault(self._caller(sample), sample)
        due = (one for who, one in firsts.items() if who not in blocked and _within(share, lanes[who], one))
        return min(due, key=lambda sample: lanes[self._caller(sample)], default=None)

    def _make_way(self, sample: Sample) -> bool:
        """For a caller with no lane, preempt others' further samples if that makes room."""
        if self._caller(sample) in self._lanes():
            return False
        further = self._beyond(0)
        if not further or not self._fits([one for one in self.running if one not in further], sample):
            return False
        while not self._fits(self.running, sample):
            self.preempt(further.pop())
        return True

    def _fits(self, running: Sequence[Sample], sample: Sample) -> bool:
        return not running or self._pool.admits([*running, sample])

    def _lanes(self) -> Counter[object]:
        return Counter(self._caller(sample) for sample in self.running for _ in sample.request.prompts)

    def _caller(self, sample: Sample) -> object:
        job = self._owners[sample]
        return job if job.interactive else None

    def _age(self, sample: Sample) -> int:
        return self._owners[sample].age


def _within(share: float, lanes: int, sample: Sample) -> bool:
    return not lanes or lanes + len(sample.request.prompts) <= share
