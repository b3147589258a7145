"""Gather folders into runs: the shards of one run merge, and anything else stands apart."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations, islice
from pathlib import Path

from collab_cli.analysis.scores import Scores, tabulate
from collab_cli.errors import InputError
from collab_cli.evaluation.folder import MANIFEST, RECORDS, read_ids, read_manifest, read_records
from collab_cli.evaluation.identity import differences
from collab_cli.evaluation.records import Manifest, Record

Rescore = Callable[[Record, Manifest], Record]


@dataclass(frozen=True)
class StoredRun:
    """Records stay on disk, as a run's raw outputs can be larger than memory."""

    folders: list[Path]
    manifest: Manifest
    gaps: list[str]
    """A sentence for each missing or unfinished part. Empty when the run is whole."""
    rescore: Rescore | None = None
    _start: Path = field(default_factory=Path.cwd)
    """Where relative folders start, as a program may change directory before it reads the records."""

    @property
    def model(self) -> str:
        return " + ".join(model.name for model in self.manifest.models)

    def stored(self) -> Iterator[Record]:
        for folder in self.folders:
            yield from read_records(self._start / folder)

    def records(self) -> Iterator[Record]:
        for record in self.stored():
            yield self.rescore(record, self.manifest) if self.rescore else record

    @cached_property
    def scores(self) -> Scores:
        return tabulate(self.records(), self.manifest.methods)


@dataclass(frozen=True)
class _Shard:
    folder: Path
    manifest: Manifest
    index: int
    count: int


def load_runs(paths: Sequence[Path], rescore: Rescore | None = None) -> list[StoredRun]:
    """A path is a run folder, or a folder of them. Mismatched or repeated shards are refused."""
    folders = {folder.resolve(): folder for path in paths for folder in _folders(path)}
    groups: list[list[_Shard]] = []
    for folder in folders.values():
        manifest = read_manifest(folder)
        _place(_Shard(folder, manifest, *manifest.shard), groups)
    _refuse_mismatches([group for group in groups if len(group) < group[0].count])
    return [_merge(sorted(group, key=lambda shard: shard.index), rescore) for group in groups]


def only_run(runs: Sequence[StoredRun]) -> StoredRun:
    if len(runs) > 1:
        raise InputError(f"{runs[0].folders[0]} and {runs[1].folders[0]} are different runs; pass one")
    return runs[0]


def _folders(path: Path) -> list[Path]:
    if path.name in (MANIFEST, RECORDS):
        return [path.parent]
    if (path / MANIFEST).exists():
        return [path]
    return sorted(file.parent for file in path.glob(f"*/{MANIFEST}")) or [path]


def _place(shard: _Shard, groups: list[list[_Shard]]) -> None:
    for group in groups:
        if shard.count == group[0].count > 1 and not differences(group[0].manifest, shard.manifest):
            if twin := next((other for other in group if other.index == shard.index), None):
                raise InputError(
                    f"{twin.folder} and {shard.folder} are both shard {shard.index}/{shard.count}; "
                    "pass only one of them"
                )
            group.append(shard)
            return
    groups.append([shard])


def _refuse_mismatches(partial: list[list[_Shard]]) -> None:
    """Partial runs that fill each other's holes, or differ only in N, were meant to be one run."""
    for first, second in combinations(partial, 2):
        a, b = first[0], second[0]
        changes = differences(a.manifest, b.manifest)
        if changes and {shard.index for shard in first} & {shard.index for shard in second}:
            continue
        if a.count != b.count:
            changes.append(f"the number of shards was {a.count}, now {b.count}")
        raise InputError(
            f"shard {b.folder} does not match {a.folder}: {'; '.join(changes)}.\n"
            "Run that shard again as the others were run, or report them separately."
        )


def _merge(shards: list[_Shard], rescore: Rescore | None) -> StoredRun:
    first = shards[0]
    gaps = []
    present = {shard.index for shard in shards}
    if missing := list(islice((index for index in range(1, first.count + 1) if index not in present), 13)):
        names = ", ".join(f"{index}/{first.count}" for index in missing[:12]) + ", ..." * (len(missing) > 12)
        gaps.append(
            f"{first.folder}: missing shard{'s' * (len(missing) > 1)} {names}; "
            "pass every shard's folder to `collab report`"
        )
    homes: dict[str, Path] = {}
    for shard in shards:
        done = _claim_ids(shard.folder, homes)
        expected = len(range(shard.index - 1, shard.manifest.questions, shard.count))
        if done < expected:
            gaps.append(
                f"{shard.folder} is unfinished, with {done:,} of {expected:,} questions; "
                "run its command again to resume it"
            )
    return StoredRun([shard.folder for shard in shards], first.manifest, gaps, rescore)


def _claim_ids(folder: Path, homes: dict[str, Path]) -> int:
    before = len(homes)
    for name in read_ids(folder):
        if name in homes:
            raise InputError(
                f'{folder / RECORDS}: question "{name}" is already in {homes[name] / RECORDS}; '
                "delete one of the two lines"
            )
        homes[name] = folder
    return len(homes) - before
