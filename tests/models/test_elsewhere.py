"""Models that Ollama, LM Studio and the Hugging Face cache already hold."""

import hashlib
import json
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner
from huggingface_hub import hf_hub_download
from llama.rewritten import embedding_model, rewritten

from collab_cli.cli.main import main
from collab_cli.errors import CollabError, InputError
from collab_cli.models import Sampling, resolve
from collab_cli.paths import config_dir, models_dir

QWEN, QWEN_FILE = "Qwen/Qwen3-4B-GGUF", "Qwen3-4B-Q4_K_M.gguf"


def layer(kind, digest="0" * 64):
    return {"mediaType": f"application/vnd.ollama.image.{kind}", "digest": f"sha256:{digest}", "size": 1}


def copied(source, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copy(source, target))


@pytest.fixture
def ollama(tmp_path, random_gguf):
    """Put a model in a store as `ollama pull` does; give its manifest and its blob."""

    def pull(name="registry.ollama.ai/library/qwen3/4b", gguf=random_gguf, store=tmp_path / "ollama"):
        digest = hashlib.sha256(Path(gguf).read_bytes()).hexdigest()
        manifest = store / "manifests" / name
        manifest.parent.mkdir(parents=True, exist_ok=True)
        manifest.write_text(json.dumps({"layers": [layer("template"), layer("model", digest)]}))
        return manifest, copied(gguf, store / "blobs" / f"sha256-{digest}")

    return pull


@pytest.fixture
def lm_studio(random_gguf):
    return lambda name: copied(random_gguf, Path.home() / ".lmstudio" / "models" / name)


@pytest.fixture
def cached(hub, random_gguf):
    """Put a model in the Hugging Face cache with the hub's own client."""

    def download(repo, file):
        hub.repos[repo] = {file: Path(random_gguf).read_bytes()}
        path = Path(hf_hub_download(repo, file))
        hub.requests.clear()
        return path

    return download


@pytest.fixture
def listed(models):
    def listed():
        rows = map(json.loads, models("list", "--json").stdout.splitlines())
        return {row["name"]: row for row in rows if "kept_by" in row}

    return listed


def ask(model):
    return CliRunner().invoke(
        main, ["ask", "q", "-m", model, "--threads", "1", "--method", "origin", "--json"]
    )


def test_an_ollama_model_answers_from_where_it_is(ollama, scripted, hub):
    ollama(gguf=scripted({"\n\n": "Oslo", ":": "Oslo"}))
    answer = json.loads(ask("ollama:qwen3:4b").stdout)
    assert (answer["answer"], answer["model"]) == ("Oslo", "ollama:qwen3:4b")
    assert (hub.requests, models_dir().exists()) == ([], False)
    assert resolve("ollama:qwen3:4b", print).sampling.top_k == 20


@pytest.mark.parametrize(
    ("manifest", "spec"),
    [
        ("registry.ollama.ai/library/qwen3/latest", "qwen3"),
        ("registry.ollama.ai/library/qwen3/4b-q4_K_M", "Qwen3:4B-Q4_k_m"),
        ("registry.ollama.ai/library/qwen3/4b", "registry.ollama.ai/library/qwen3:4b"),
        ("registry.ollama.ai/me/tuned/latest", "me/tuned"),
        ("hf.co/me/Tuned-GGUF/Q8_0", "hf.co/me/Tuned-GGUF:Q8_0"),
    ],
)
def test_ollamas_names(ollama, listed, manifest, spec):
    _, blob = ollama(manifest)
    [name] = listed()
    assert resolve(f"ollama:{spec}", print).path == resolve(name, print).path == blob


@pytest.mark.parametrize("form", ["alone", "listed", "inline"])
def test_ollamas_second_store_is_read_before_its_first(ollama, listed, scripted, tmp_path, form):
    first, blob = ollama(gguf=scripted({}))
    manifest = json.loads(first.read_text())
    ollama()
    (blob.parent / "sha256-aa").write_text(json.dumps(manifest))
    own = {"runner": "llamacpp", "format": "gguf"} | (
        manifest if form == "inline" else {"digest": "sha256:aa"}
    )
    others = [
        {"runner": "mlx", "format": "safetensors", "layers": [layer("tensor")]},
        {"runner": "ggml", "format": "gguf", "layers": [layer("model")]},
    ]
    (blob.parent / "sha256-bb").write_text(json.dumps({"manifests": [*others, own]}))
    link = tmp_path / "ollama/manifests-v2/ollama.com/library/qwen3/4b"
    link.parent.mkdir(parents=True)
    link.symlink_to(f"../../../../blobs/sha256-{'aa' if form == 'alone' else 'bb'}")
    assert list(listed()) == ["ollama:qwen3:4b"]
    assert resolve("ollama:qwen3:4b", print).path == blob
    (blob.parent / "sha256-bb").write_text(json.dumps({"manifests": others[:1]}))
    if form != "alone":
        with pytest.raises(InputError, match="no GGUF model"):
            resolve("ollama:qwen3:4b", print)


def test_a_family_is_sampled_as_its_makers_advise_however_it_is_reached(
    ollama, cached, random_gguf, tmp_path
):
    ollama("registry.ollama.ai/library/qwen3/30b-a3b")
    cached("someone/Qwen_Qwen3-32B-GGUF", "m-Q4_K_M.gguf")
    named = copied(random_gguf, tmp_path / "Qwen3-32B-Q8_0.gguf")
    renamed = rewritten(random_gguf, tmp_path / "model.gguf", called="Qwen3 32B")
    for spec in ("ollama:qwen3:30b-a3b", "hf:someone/Qwen_Qwen3-32B-GGUF:Q4_K_M", named, renamed):
        model = resolve(str(spec), print)
        assert model.sampling == Sampling(0.7, 0.8, 20, presence_penalty=1.5)
        assert model.think_sampling == Sampling(0.6, 0.95, 20, presence_penalty=1.5)
    assert resolve(random_gguf, print).sampling == Sampling(0.7, 0.9)


def test_ollama_models_replaces_the_usual_stores(ollama, monkeypatch, tmp_path):
    monkeypatch.setattr("collab_cli.models.ollama._SERVICE_STORE", tmp_path / "service")
    _, own = ollama(store=Path.home() / ".ollama" / "models")
    _, shared = ollama("registry.ollama.ai/library/other/latest", store=tmp_path / "service")
    with pytest.raises(InputError, match=r"no model qwen3:4b in .*ollama pull qwen3:4b.*OLLAMA_MODELS"):
        resolve("ollama:qwen3:4b", print)
    monkeypatch.delenv("OLLAMA_MODELS")
    assert [resolve(f"ollama:{name}", print).path for name in ("qwen3:4b", "other")] == [own, shared]


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        ("", "broken manifest.*ollama pull"),
        ('{"layers": [', "broken manifest.*ollama pull"),
        ("[]", "broken manifest.*ollama pull"),
        ("{}", "no GGUF model.*ollama pull"),
        ({"layers": [layer("model", "../../x")]}, "broken manifest.*digest.*ollama pull"),
        ({"layers": [layer("model")]}, "sha256-0+ is missing.*ollama pull"),
        ({"layers": None}, "no GGUF model.*choose another"),
        ({"layers": [layer("model"), layer("adapter")]}, "adapter.*merged model"),
        ({"layers": [layer("model"), layer("model")]}, "several blobs.*one file"),
    ],
)
def test_a_broken_ollama_model_gets_a_line_and_spoils_no_other(ollama, models, listed, manifest, message):
    ollama()[0].write_text(manifest if isinstance(manifest, str) else json.dumps(manifest))
    ollama("registry.ollama.ai/library/sound/latest")
    with pytest.raises(InputError, match=f"^ollama:qwen3:4b.*{message}.*$") as refusal:
        resolve("ollama:qwen3:4b", print)
    assert str(refusal.value) in models("list").stderr
    usable = {name: row["usable"] for name, row in listed().items()}
    assert usable == {"ollama:qwen3:4b": False, "ollama:sound:latest": True}


def test_an_embedding_model_is_refused_by_its_name(ollama, models, random_gguf, tmp_path):
    ollama("registry.ollama.ai/library/embed/latest", embedding_model(random_gguf, tmp_path / "embed.gguf"))
    line = "Error: ollama:embed:latest is an embedding model, which writes no text; choose a chat model.\n"
    for result in (ask("ollama:embed"), models("default", "ollama:embed")):
        assert (result.exit_code, result.stderr) == (2, line)


def test_an_entry_for_an_ollama_model_that_is_gone_stops_no_other(put):
    config_dir().mkdir(parents=True)
    (config_dir() / "models.toml").write_text("[mine]\nsource = 'ollama:gone'")
    path = put("qwen3-8b")
    assert resolve(None, print).path == path
    with pytest.raises(InputError, match="Ollama has no model gone:latest"):
        resolve("mine", print)


def test_every_listed_model_can_be_chosen_and_none_deleted(ollama, lm_studio, cached, models, listed):
    files = [ollama()[1], lm_studio("me/a-GGUF/a-Q4_0.gguf"), cached("me/b-GGUF", "sub/b-Q8_0.gguf")]
    files += [lm_studio("me/c/model.gguf"), lm_studio("me/d/model.gguf"), cached(QWEN, QWEN_FILE)]
    lm_studio("me/a-GGUF/mmproj-F16.gguf")
    rows = listed()
    assert sorted(Path(row["path"]) for row in rows.values()) == sorted(files)
    assert [rows[name]["kept_by"] for name in ("ollama:qwen3:4b", "a-Q4_0", "b-Q8_0", "qwen3-4b")] == [
        "Ollama",
        "LM Studio",
        "the Hugging Face cache",
        "the Hugging Face cache",
    ]
    for name, row in rows.items():
        assert models("default", name).stderr == ""
        assert resolve(None, print).path == Path(row["path"])
        assert [other for other, row in listed().items() if row["default"]] == [name]
        assert (models("rm", name).exit_code, models("rm", row["path"]).exit_code) == (2, 2)
    assert "ollama rm qwen3:4b" in models("rm", "ollama:qwen3:4b").stderr
    assert all(file.is_file() for file in files)


def test_lm_studios_chosen_folder_and_split_models(listed, random_gguf, tmp_path):
    folder = tmp_path / "disk" / "me" / "big"
    folder.mkdir(parents=True)
    rewritten(random_gguf, folder / "big.gguf", split_max_tensors=16)
    (Path.home() / ".lmstudio").mkdir(parents=True)
    (Path.home() / ".lmstudio/settings.json").write_text(
        json.dumps({"downloadsFolder": str(tmp_path / "disk")})
    )
    [row] = listed().values()
    assert (row["name"], row["usable"]) == ("big-00001-of-00002", True)
    assert row["bytes"] == sum(file.stat().st_size for file in folder.iterdir())


@pytest.mark.parametrize("keeper", ["LM Studio", "cache"])
def test_another_programs_copy_of_a_hub_file_is_not_downloaded_again(hub, lm_studio, cached, put, keeper):
    path = cached(QWEN, QWEN_FILE) if keeper == "cache" else lm_studio(f"{QWEN}/{QWEN_FILE}")
    for spec in (None, "qwen3-4b", f"hf:{QWEN}:q4_k_m"):
        assert resolve(spec, print).path == path
    assert hub.requests == []
    with pytest.raises(CollabError):
        resolve(f"hf:{QWEN}:Q8_0", print)
    assert put("qwen3-4b") == resolve("qwen3-4b", print).path


def test_a_file_of_another_revision_is_listed_but_not_taken_for_the_model(hub, cached, listed):
    (cached(QWEN, QWEN_FILE).parents[2] / "refs" / "main").write_text("d" * 40)
    assert list(listed()) == ["Qwen3-4B-Q4_K_M"]
    assert resolve("qwen3-4b", print).path.parent == models_dir()


def test_usable_models_are_named_before_the_default_is_downloaded(
    hub, ollama, lm_studio, random_gguf, tmp_path
):
    ollama()
    ollama("registry.ollama.ai/library/embed/latest", embedding_model(random_gguf, tmp_path / "embed.gguf"))
    ollama("registry.ollama.ai/library/broken/latest")[0].write_text("{")
    lm_studio("me/a-GGUF/a-Q4_0.gguf")
    hub.repos[QWEN] = {QWEN_FILE: b"GGUF"}
    notices = []
    assert resolve(None, lambda notice: notices.append((notice, len(hub.requests)))).name == "qwen3-4b"
    offer, requests_so_far = notices[0]
    assert [line.split()[0] for line in offer.splitlines()[1:-1]] == ["ollama:qwen3:4b", "a-Q4_0"]
    assert requests_so_far == 0
    resolve(None, pytest.fail)
