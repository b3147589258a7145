"""Which folder a command writes to. Without --out, it finds the one that it wrote to before."""

import hashlib
import json
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from collab_cli.errors import InputError
from collab_cli.evaluation import upgrade
from collab_cli.evaluation.folder import read_manifest
from collab_cli.evaluation.identity import SCOPE, conflicts
from collab_cli.evaluation.plan import Plan
from collab_cli.evaluation.records import Manifest
from collab_cli.evaluation.runner import Evaluation


def locate(
    plan: Plan, evaluation_of: Callable[[Plan], Evaluation], out: Path | None
) -> tuple[Evaluation, Path]:
    """The folder, and how to go on there."""
    today = evaluation_of(plan)
    index, shards = today.manifest.shard
    shard = f"shard-{index}-of-{shards}" if shards > 1 and not out else ""
    name = re.sub(r"\W+", "-", re.sub(r"\.\w+$", "", today.manifest.data.name)).strip("-")
    fresh = out or Path("runs", f"{name}-{_digest(today.manifest)}")
    found = []
    for folder in [out] if out else sorted(fresh.parent.glob(f"{name}-{'[0-9a-f]' * 8}")):
        if old := _manifest_in(folder, shard):
            for each in [today, *upgrade.continuations(old, today, evaluation_of)]:
                ours, theirs = set(each.manifest.methods), set(old.methods)
                faults = len(conflicts(old, each.manifest))
                # With --out the closest is taken in any case, so that a refusal names only the user's change.
                if out or (ours & theirs and not faults):
                    distance = (faults, folder != fresh, len(ours - theirs), len(theirs - ours))
                    found.append((distance, each, folder))
    _, evaluation, folder = min(found, key=lambda one: one[0], default=(None, today, fresh))
    return evaluation, folder / shard


def _manifest_in(folder: Path, shard: str) -> Manifest | None:
    """A shard that has not begun goes by the others."""
    others = sorted(folder.glob(f"shard-*-of-{shard.rpartition('-')[2]}")) if shard else []
    for place in (folder / shard, *others):
        # A damaged folder is refused when it is opened, and must not stop the search for another.
        with suppress(InputError):
            return read_manifest(place)
    return None


def _digest(manifest: Manifest) -> str:
    identity = manifest.model_dump(mode="json", include={"experiment", "models", "data", "definitions"})
    scope = [manifest.settings.get(key) for key in SCOPE]
    return hashlib.sha256(json.dumps([identity, scope], sort_keys=True).encode()).hexdigest()[:8]
