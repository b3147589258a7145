import numpy as np
import pytest
from tiny import engine_for, job_for

from collab_cli.engine.prefixes import PrefixStore
from collab_cli.engine.request import Request, Sampling
from collab_cli.paths import cache_dir

FIXED = "A long and fixed instruction. " * 5


def ask(model):
    with engine_for(model) as engine:
        request = Request([engine.template.completion(FIXED, "Why?")], 12, range(3), "seed", Sampling(1))
        job = job_for(engine, request, store_prefixes=True)
        return [(sample.tokens, sample.probability) for sample in job.result[0]], job.usage.prompt_tokens


def test_a_second_process_computes_only_the_question_and_gets_the_same_samples(random_gguf):
    (first, cold), (second, warm) = ask(random_gguf), ask(random_gguf)
    assert first == second
    assert (cold, warm) == (len(FIXED) + 4, 5)


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:200], lambda data: data[:-9] + b"corrupted"]
)
def test_a_damaged_file_is_computed_again(random_gguf, damage):
    first = ask(random_gguf)
    [file] = (cache_dir() / "prefixes").iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert ask(random_gguf) == first
    assert ask(random_gguf)[1] == 5


def test_a_cache_that_cannot_be_written_only_costs_time(random_gguf):
    cache_dir().write_text("a file where the folder should be")
    assert ask(random_gguf) == ask(random_gguf)


def test_the_store_stays_within_its_limit(tmp_path):
    store = PrefixStore(tmp_path, "model", limit=3500)
    for token in range(10):
        store.save((token,), np.full(1000, token, np.uint8))
    assert sum(file.stat().st_size for file in tmp_path.iterdir()) <= 3500
    assert store.load((9,)).tolist() == [9] * 1000
    assert PrefixStore(tmp_path, "another model").load((9,)) is None


def test_only_the_user_can_read_the_states_old_or_new(random_gguf):
    ask(random_gguf)
    folder = cache_dir() / "prefixes"
    paths = [folder, *folder.iterdir()]
    assert [path.stat().st_mode & 0o777 for path in paths] == [0o700, 0o600]
    for path in paths:
        path.chmod(0o755)
    assert ask(random_gguf)[1] == 5
    assert [path.stat().st_mode & 0o777 for path in paths] == [0o700, 0o600]
