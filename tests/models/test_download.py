import errno
import json
import shutil
import signal
import subprocess
import sys

import gguf
import pytest
from huggingface_hub import constants, hf_hub_download

from collab_cli.errors import CollabError, InputError
from collab_cli.models import installed, resolve
from collab_cli.models.download import pick
from collab_cli.paths import models_dir

QWEN = "Qwen/Qwen3-4B-GGUF"
SMOL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
BODY = b"GGUF" * 1000


@pytest.fixture
def qwen(hub):
    hub.repos[QWEN] = {"Qwen3-4B-Q4_K_M.gguf": BODY, "Qwen3-4B-Q8_0.gguf": b"GGUF eight"}


@pytest.fixture
def smol(hub, checkpoint, no_quantiser):
    hub.add_folder(SMOL, checkpoint()[0])


def leftovers():
    return [path for path in models_dir().rglob("*") if path.is_file() and path.suffix != ".lock"]


def start_pull():
    command = [sys.executable, "-m", "collab_cli", "models", "pull", "qwen3-4b"]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def test_the_default_is_downloaded_once(hub, qwen):
    notices = []
    model = resolve(None, notices.append)
    assert (model.name, model.path.read_bytes(), leftovers()) == ("qwen3-4b", BODY, [model.path])
    assert "SHA-256 of qwen3-4b is not the one in models.toml" in notices[-1]
    hub.requests.clear()
    for spec in (None, "qwen3-4b", "Qwen3-4B", f"hf:{QWEN}", f"hf:{QWEN.lower()}:q4_k_m"):
        assert resolve(spec, print) == model
    assert hub.requests == []


@pytest.mark.parametrize("status", [401, 403, 404])
def test_a_refused_default_falls_back_and_says_so(hub, smol, status):
    hub.repos[QWEN] = status
    notices = []
    model = resolve(None, notices.append)
    assert model.name == "smollm2-1.7b"
    assert gguf.GGUFReader(model.path).fields["general.architecture"].contents() == "llama"
    assert f"HTTP {status}" in notices[0]
    assert "smollm2-1.7b instead" in notices[1]
    assert leftovers() == [model.path]


def test_a_model_that_was_asked_for_is_never_swapped(smol, models):
    with pytest.raises(CollabError, match=f"refused {QWEN}"):
        resolve("qwen3-4b", print)
    models("default", "qwen3-4b")
    with pytest.raises(CollabError, match=f"refused {QWEN}"):
        resolve(None, print)
    assert installed() == []


@pytest.mark.parametrize("status", [429, 503])
def test_a_hub_in_trouble_is_not_a_refusal(hub, smol, status):
    hub.repos[QWEN] = status
    with pytest.raises(CollabError, match=f"HTTP {status}.*try again later"):
        resolve(None, print)


def test_no_network(hub, models):
    hub.shutdown()
    hub.server_close()
    result = models("pull")
    assert result.exit_code == 1
    assert result.stderr.startswith(f"Error: cannot download {QWEN} from {hub.url}")
    assert len(result.stderr.splitlines()) == 2


def test_a_sign_in_page_is_not_a_model(hub, qwen):
    hub.is_hub = False
    with pytest.raises(CollabError, match="something other than the hub"):
        resolve(None, print)
    assert leftovers() == []


def test_a_file_that_the_repository_lacks_is_named(hub):
    hub.repos[QWEN] = {"renamed.gguf": BODY}
    with pytest.raises(CollabError, match=r"has no file Qwen3-4B-Q4_K_M\.gguf"):
        resolve("qwen3-4b", print)


def test_a_broken_transfer_is_tried_again_and_never_kept(hub, qwen, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda _: None)
    hub.cuts = 100
    with pytest.raises(CollabError, match=r"(?s)cannot download .*Check the network"):
        resolve(None, print)
    assert leftovers() == []
    hub.cuts = 1
    assert resolve(None, print).path.read_bytes() == BODY


def test_offline_mode_is_named(monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(CollabError, match="HF_HUB_OFFLINE"):
        resolve(None, print)


def test_another_quantisation_shares_the_advice(qwen):
    model = resolve(f"hf:{QWEN}:q8_0", print)
    assert (model.name, model.path.read_bytes(), model.sampling.top_k) == (
        f"hf:{QWEN}:Q8_0",
        b"GGUF eight",
        20,
    )
    assert installed() == [model]


def test_a_missing_quantisation_lists_the_others(qwen):
    with pytest.raises(InputError, match="Qwen3-4B-Q4_K_M, Qwen3-4B-Q8_0"):
        resolve(f"hf:{QWEN}:Q2_K", print)


@pytest.mark.parametrize(
    ("files", "quant", "expected"),
    [
        (["m-Q8_0.gguf", "m-Q4_K_M.gguf"], None, "m-Q4_K_M.gguf"),
        (["m-f16.gguf", "m.q8_0.gguf"], None, "m.q8_0.gguf"),
        (["only.gguf"], None, "only.gguf"),
        (["only.gguf"], "Q8_0", None),
        (["m-BF16.gguf", "m-F16.gguf"], "F16", "m-F16.gguf"),
        (["m-IQ4_0.gguf", "m-Q4_0_8_8.gguf"], "Q4_0", None),
        (["m-Q8_0-00001-of-00002.gguf", "sub/m-Q8_0.gguf"], "Q8_0", "sub/m-Q8_0.gguf"),
    ],
)
def test_pick(files, quant, expected):
    assert pick(files, quant, "a/b") == expected


@pytest.mark.parametrize(
    ("files", "cause"),
    [(["m-Q8_0-00001-of-00002.gguf"], "only in parts"), (["a-Q8_0.gguf", "b-Q8_0.gguf"], "a-Q8_0, b-Q8_0")],
)
def test_pick_does_not_guess(files, cause):
    with pytest.raises(InputError, match=cause):
        pick(files, "Q8_0", "a/b")


def test_smollm3_comes_in_shards_with_its_template_and_its_makers_sampling(hub, checkpoint, no_quantiser):
    folder, weights = checkpoint(model_type="smollm3")
    shard = "model-00001-of-00001.safetensors"
    (folder / "model.safetensors").rename(folder / shard)
    index = {"weight_map": dict.fromkeys(weights, shard)}
    (folder / "model.safetensors.index.json").write_text(json.dumps(index))
    (folder / "chat_template.jinja").write_text("its own")
    hub.add_folder("HuggingFaceTB/SmolLM3-3B", folder)
    model = resolve("smollm3-3b", print)
    fields = gguf.GGUFReader(model.path).fields
    assert fields["general.architecture"].contents() == "smollm3"
    assert fields["tokenizer.chat_template"].contents() == "its own"
    assert (model.sampling.temperature, model.sampling.top_p) == (0.6, 0.95)


def test_weights_in_the_hugging_face_cache_are_not_downloaded_again(hub, smol):
    hf_hub_download(SMOL, "model.safetensors")
    hub.requests.clear()
    resolve("smollm2-1.7b", print)
    assert hub.downloads() == ["config.json", "tokenizer.json", "tokenizer_config.json"]


def test_an_unconvertible_repository_is_refused_before_its_weights(hub, smol):
    hub.repos["me/other"] = hub.repos[SMOL] | {"config.json": b'{"model_type": "bert"}'}
    with pytest.raises(InputError, match="model_type is 'bert'"):
        resolve("hf:me/other", print)
    assert hub.downloads() == ["config.json", "tokenizer.json", "tokenizer_config.json"]


def test_too_little_space_is_found_before_downloading(hub, qwen, monkeypatch):
    usage = shutil.disk_usage(".")._replace(free=10)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    with pytest.raises(CollabError, match=r"needs .* of disk space"):
        resolve(None, print)
    assert hub.downloads() == []


@pytest.mark.parametrize(
    "error",
    [
        OSError(errno.EDQUOT, "Disk quota exceeded"),
        OSError("Not enough free space to write 56623104 bytes after offset 1785248"),
        RuntimeError("I/O error: No space left on device (os error 28)"),
    ],
)
def test_a_disk_that_fills_meanwhile(qwen, monkeypatch, error):
    def full(*args, **kwargs):
        raise error

    monkeypatch.setattr("huggingface_hub.file_download.http_get", full)
    with pytest.raises(CollabError, match="the disk is full"):
        resolve(None, print)
    assert leftovers() == []


def test_an_unwritable_models_folder(qwen):
    models_dir().parent.write_text("a file in the folder's way")
    with pytest.raises(CollabError, match=r"(?s)cannot write to .*COLLAB_HOME"):
        resolve(None, print)


def test_two_pulls_at_once_download_once(hub, qwen):
    hub.may_finish.clear()
    with start_pull() as first:
        assert hub.sending.wait(60)
        notices = []
        model = resolve("qwen3-4b", lambda notice: (notices.append(notice), hub.may_finish.set()))
        assert first.communicate()[0].strip() == str(model.path)
    assert notices[0].startswith("Waiting for another collab")
    assert (model.path.read_bytes(), len(hub.downloads())) == (BODY, 1)


@pytest.mark.parametrize(("how", "status"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_an_interrupted_pull_leaves_nothing_that_looks_finished(hub, qwen, how, status):
    hub.may_finish.clear()
    with start_pull() as pull:
        assert hub.sending.wait(60)
        pull.send_signal(how)
        assert "Traceback" not in pull.communicate()[1]
    assert (pull.returncode, installed()) == (status, [])
    hub.may_finish.set()
    model = resolve("qwen3-4b", print)
    assert (model.path.read_bytes(), leftovers()) == (BODY, [model.path])
