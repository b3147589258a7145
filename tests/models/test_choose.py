import hashlib
import json
import subprocess
import sys

import pytest

from collab_cli.errors import InputError
from collab_cli.models import Sampling, installed, resolve
from collab_cli.models.file import _sha256
from collab_cli.paths import cache_dir, config_dir, models_dir


def configure(name, text):
    config_dir().mkdir(parents=True, exist_ok=True)
    (config_dir() / name).write_text(text, encoding="utf-8")


@pytest.fixture
def own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my model.gguf").write_bytes(b"GGUF mine")
    return tmp_path / "my model.gguf"


def test_the_default_rule(hub, put, models):
    put("smollm2-135m")
    assert resolve(None, print).name == "smollm2-135m"
    put("qwen3-14b"), put("qwen3-4b")
    assert [model.name for model in installed()] == ["qwen3-4b", "qwen3-14b", "smollm2-135m"]
    assert resolve(None, print).name == "qwen3-4b"
    models("default", "SmolLM2-135M")
    assert resolve(None, print).name == "smollm2-135m"
    assert models("default", "--unset").stdout == "qwen3-4b\n"
    assert hub.requests == []


def test_a_model_on_disk_imports_nothing_heavy(put):
    put("qwen3-4b")
    code = "import sys, collab_cli.models as m; m.resolve(None, print); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"huggingface_hub", "gguf", "filelock", "safetensors"} & set(modules)


def test_a_saved_path_is_found_from_another_folder_and_missed_aloud(own, models, monkeypatch):
    models("default", own.name)
    monkeypatch.chdir(config_dir())
    assert resolve(None, print).path == own
    own.unlink()
    with pytest.raises(InputError, match="saved default"):
        resolve(None, print)
    assert models("list").exit_code == 0


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("qwen3-4", "did you mean qwen3-4b"),
        ("gone.gguf", "no model file at gone.gguf"),
        ("~nobody-here/x/y", "no model file at"),
        (r"C:\models\gone", "no model file at"),
        ("ollama:", "ollama:name:tag"),
        ("Qwen/Qwen3-4B", "write hf:Qwen/Qwen3-4B"),
        ("hf:Qwen", "hf:owner/repo"),
        ("hf:../x", "hf:owner/repo"),
        ("hf:a/b:../c", "hf:owner/repo"),
        (" ", "empty"),
    ],
)
def test_a_bad_spec_is_explained(hub, spec, message):
    with pytest.raises(InputError, match=message):
        resolve(spec, print)
    assert hub.requests == []


def test_a_file_dropped_in_the_models_folder_is_a_model():
    models_dir().mkdir(parents=True)
    (models_dir() / "Copied-Q4_0.gguf").write_bytes(b"GGUF")
    assert resolve(None, print) == resolve("copied-q4_0", print)


def test_the_users_catalogue_adds_and_amends(own, put):
    configure(
        "models.toml",
        f"\ufeff[Mine-1.5b]\r\nsource = '../../{own.name}'\r\n[qwen3-1.7b.sampling]\r\ntemperature = 1\r\n",
    )
    assert resolve("mine-1.5b", print).path.samefile(own)
    put("qwen3-1.7b")
    assert resolve("qwen3-1.7b", print).sampling == Sampling(1, top_p=0.8, top_k=20, presence_penalty=1.5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[a]\nsource = x", "not valid TOML.*line 2"),
        ("[a]\nsource = 'x'\nsampler = 1", r'\[a\]: unknown key "sampler"'),
        ("[a]", '"source" is missing'),
        ("source = 'x'", "outside any model"),
        ("[a]\nsource = 'hf:x'", r"\[a\]: .*hf:owner/repo"),
        ("[qwen3-4b]\nsampling = {temp = 1}", 'sampling: unknown key "temp"'),
        ("[qwen3-4b]\nsampling = {temperature = inf}", "sampling.temperature is inf"),
        ("[qwen3-4b]\nsampling = {top_p = 2}", "sampling.top_p is 2"),
    ],
)
def test_a_bad_catalogue_names_the_file_and_the_cause(text, message):
    configure("models.toml", text)
    with pytest.raises(InputError, match=f"models.toml.*{message}"):
        installed()


def test_a_table_with_only_some_keys_is_not_greedy(own):
    configure("models.toml", f"[mine]\nsource = '{own}'\nsampling.top_k = 5\nthink_sampling.top_p = 0.5")
    model = resolve("mine", print)
    assert (model.sampling, model.think_sampling) == (Sampling(0.7, 0.9, 5), Sampling(0.7, 0.5, 0))


def test_newer_settings_are_refused_and_kept(models):
    configure("settings.json", '{"format": 2}')
    result = models("default", "qwen3-8b")
    assert result.exit_code == 2
    assert "format 2" in result.stderr
    assert (config_dir() / "settings.json").read_text() == '{"format": 2}'


def test_the_hash_is_remembered_until_the_file_changes(own):
    model = resolve(own.name, print)
    assert model.sha256() == hashlib.sha256(b"GGUF mine").hexdigest()
    [note] = (cache_dir() / "sha256").iterdir()
    for noted, expected in [("0" * 64, "0" * 64), ("cut", model.sha256())]:
        note.write_text(noted)
        _sha256.cache_clear()
        assert model.sha256() == expected
    own.write_bytes(b"GGUF changed")
    assert model.sha256() == hashlib.sha256(b"GGUF changed").hexdigest()


def test_the_hash_needs_no_cache(own):
    cache_dir().parent.write_text("a file in the folder's way")
    assert resolve(own.name, print).sha256() == hashlib.sha256(b"GGUF mine").hexdigest()


def test_a_split_model_is_listed_hashed_and_deleted_whole(models):
    models_dir().mkdir(parents=True)
    first, second = (models_dir() / f"big-0000{number}-of-00002.gguf" for number in (1, 2))
    first.write_bytes(b"GGUF one")
    with pytest.raises(InputError, match=f"{second.name} is missing"):
        resolve(str(first), print)
    second.write_bytes(b"GGUF and two")
    with pytest.raises(InputError, match=f"pass the first, {first.name}"):
        resolve(str(second), print)
    [model] = installed()
    assert json.loads(models("list", "--json").stdout.splitlines()[-1])["bytes"] == 20
    assert model.sha256() == hashlib.sha256(b"GGUF oneGGUF and two").hexdigest()
    second.write_bytes(b"GGUF trained again")
    assert model.sha256() == hashlib.sha256(b"GGUF oneGGUF trained again").hexdigest()
    assert models("rm", model.name).exit_code == 0
    assert list(models_dir().glob("*.gguf")) == []


def test_list(put, models):
    path = put("qwen3-8b")
    rows = [json.loads(line) for line in models("list", "--json").stdout.splitlines()]
    assert len(rows) == 9
    source = "hf:Qwen/Qwen3-8B-GGUF:Q4_K_M"
    assert [row for row in rows if row["path"]] == [
        {
            "name": "qwen3-8b",
            "source": source,
            "quant": "Q4_K_M",
            "path": str(path),
            "bytes": 4,
            "default": True,
        }
    ]
    assert [line.split()[0] for line in models("list").stdout.splitlines() if "on disk, default" in line] == [
        "qwen3-8b"
    ]


def test_rm_deletes_only_collabs_copies(put, own, models):
    path = put("qwen3-8b")
    models("default", "qwen3-8b")
    assert models("rm", "qwen3-8b").exit_code == 0
    assert not path.exists()
    assert models("default").stdout == "qwen3-4b\n"
    assert "not on disk" in models("rm", "qwen3-8b").stderr
    assert models("rm", own).exit_code == 2
    assert own.exists()
