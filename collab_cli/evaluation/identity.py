"""When two manifests describe the same run, and what a resumed run's manifest becomes."""

import json
from collections.abc import Collection, Iterable, Iterator, Mapping

from collab_cli.evaluation.records import Fingerprint, Manifest
from collab_cli.methods.settings import Settings

SCOPE = ("seed", "ctx", "limit", "shots", "shots_from", "subset", "subset_subjects", "documents")
"""The settings that all methods of a run share. Any other counts only where a method uses it."""


def conflicts(old: Manifest, new: Manifest) -> list[str]:
    """Why the methods of `new` cannot go on in the folder of `old`. The shard is not compared."""
    found = []
    for name, was, now in (("model", old.models, new.models), ("data", [old.data], [new.data])):
        if [source.sha256 for source in was] != [source.sha256 for source in now]:
            found.append(f"{name} was {_sources(was)}, now {_sources(now)}")
    if old.experiment != new.experiment:
        found.append(f'experiment was "{old.experiment}", now "{new.experiment}"')
    # A run need not have stored its --ctx.
    knows_ctx = "ctx" in old.settings and "ctx" in new.settings
    found += _settings(old.settings, new.settings, (key for key in SCOPE if key != "ctx" or knows_ctx))
    for name in new.methods:
        found += _of_stored(old, new, name) if name in old.methods else _of_added(old, new, name)
    if not found and old.questions != new.questions:
        found.append(f"the number of questions was {old.questions}, now {new.questions}")
    return list(dict.fromkeys(found))


def differences(old: Manifest, new: Manifest) -> list[str]:
    """Why the two are not shards of one run."""
    found = conflicts(old, new)
    if sorted(old.methods) != sorted(new.methods):
        found.append(
            'method list was "{}", now "{}"'.format(*(",".join(sorted(m.methods)) for m in (old, new)))
        )
    return found + [
        f"{name} was revision {old.definitions[name].revision}, now {new.definitions[name].revision}"
        for name in revised(old, new)
    ]


def revised(old: Manifest, new: Manifest) -> list[str]:
    """The methods of both whose code is not the same."""
    both = (name for name in new.methods if name in old.methods)
    return [name for name in both if old.definitions[name].revision != new.definitions[name].revision]


def resumed(old: Manifest, new: Manifest, answered: Collection[str]) -> Manifest:
    """`old` with the methods that `new` adds, and the new revision of any that has `answered` nothing."""
    unused = [name for name in revised(old, new) if name not in answered]
    taken = {
        name: each for name, each in new.definitions.items() if name not in old.methods or name in unused
    }
    if not taken:
        return old
    definitions = old.definitions | taken
    settings = {key: new.settings.get(key) for each in taken.values() for key in each.settings}
    return old.model_copy(
        update={
            "methods": list(dict.fromkeys([*old.methods, *taken])),
            "definitions": definitions,
            "settings": old.settings | settings,
            "prompts": old.prompts
            | {key: new.prompts[key] for each in taken.values() for key in each.prompts},
        }
    )


def _of_stored(old: Manifest, new: Manifest, name: str) -> list[str]:
    was, now = old.definitions[name], new.definitions[name]
    if was.revision != now.revision:
        # A new revision may come with new prompts and use more settings, and that is no change of the user's.
        return list(_settings(was.settings, now.settings, filter(was.settings.__contains__, now.settings)))
    return [*_settings(was.settings, now.settings, now.settings), *_prompts(was.prompts, now.prompts)]


def _of_added(old: Manifest, new: Manifest, name: str) -> list[str]:
    """Methods are compared with each other, so they must agree on what they share. Sample counts aside."""
    now, changed = new.definitions[name], revised(old, new)
    used = {key for each in old.definitions.values() for key in each.settings} - {"samples"}
    found = list(_settings(old.settings, new.settings, filter(used.__contains__, now.settings)))
    for other in (other for other in old.methods if other not in changed):
        found += _prompts(old.definitions[other].prompts, now.prompts)
    return found


def _settings(was: Mapping[str, object], now: Mapping[str, object], keys: Iterable[str]) -> Iterator[str]:
    """A run from before a setting existed had its default."""
    defaults = Settings().model_dump(mode="json")
    for key in keys:
        before, after = (values.get(key, defaults.get(key)) for values in (was, now))
        if before != after:
            yield f"setting {key} was {_shown(before)}, now {_shown(after)}"


def _prompts(was: Mapping[str, str], now: Mapping[str, str]) -> Iterator[str]:
    for name, digest in now.items():
        if was.get(name, digest) != digest:
            yield f'prompt {name} was "{was[name][:12]}", now "{digest[:12]}"'


def _sources(sources: list[Fingerprint]) -> str:
    return " + ".join(f"{source.name} ({source.sha256[:12]})" for source in sources)


def _shown(value: object) -> str:
    return "unset" if value is None else json.dumps(value, ensure_ascii=False)
