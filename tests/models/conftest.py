"""A hub on loopback and tiny safetensors models."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import gguf.vocab
import numpy as np
import pytest
from click.testing import CliRunner
from huggingface_hub import constants
from safetensors.numpy import save_file

from collab_cli.cli.main import main
from collab_cli.models.architecture import Architecture

COMMIT = "c" * 40


class MockHub(ThreadingHTTPServer):
    """`repos` maps a repository to its files, or to the status that it answers with. Others get 403.

    The next `cuts` transfers break off half way. With `is_hub` false, every reply is a sign-in page.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repos, self.requests = {}, []
        self.cuts, self.is_hub = 0, True
        self.sending, self.may_finish = threading.Event(), threading.Event()
        self.may_finish.set()

    def add_folder(self, repo, folder):
        self.repos[repo] = {file.name: file.read_bytes() for file in folder.iterdir()}

    def downloads(self):
        return [
            path.rpartition("/")[2] for method, path in self.requests if method == "GET" and COMMIT in path
        ]

    def handle_error(self, request, client_address):
        """A killed client is expected."""


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path, signed = urlsplit(self.path)[2:4]
        self.server.requests.append((self.command, path))
        owner, name, *rest = path.removeprefix("/api/models").strip("/").split("/")
        files = self.server.repos.get(f"{owner}/{name}", 403)
        if not self.server.is_hub:
            self._reply(200, b"<html>Sign in</html>")
        elif isinstance(files, int):
            self._reply(files, b"")
        elif not rest:
            info = {"id": f"{owner}/{name}", "sha": COMMIT, "siblings": [{"rfilename": f} for f in files]}
            self._reply(200, json.dumps(info).encode())
        elif (body := files.get("/".join(rest[2:]))) is None:
            self._reply(404, b"", {"X-Error-Code": "EntryNotFound"})
        else:
            facts = {"X-Repo-Commit": COMMIT, "ETag": hashlib.sha256(body).hexdigest()}
            if path.endswith((".gguf", ".safetensors")) and not signed:
                # The hub describes a large file and redirects to its storage.
                linked = {"X-Linked-Etag": facts["ETag"], "X-Linked-Size": len(body)}
                self._reply(302, b"", facts | linked | {"Location": f"{self.server.url}{path}?signed"})
            else:
                self._reply(200, body, facts)

    do_HEAD = do_GET

    def _reply(self, status, body, headers=None):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        for name, value in (headers or {}).items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body[: len(body) // 2])
            if self.server.cuts:
                self.server.cuts -= 1
                return
            self.server.sending.set()
            self.server.may_finish.wait(60)
            self.wfile.write(body[len(body) // 2 :])

    def log_message(self, *args):
        pass


@pytest.fixture(autouse=True)
def hub(monkeypatch, tmp_path):
    """Every test here, and every process that it starts, knows only this hub."""
    server = MockHub()
    threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
    monkeypatch.setenv("COLLAB_HOME", str(tmp_path / "collab"))
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("OLLAMA_MODELS", str(tmp_path / "ollama"))
    monkeypatch.setenv("HF_ENDPOINT", server.url)
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hf"))
    monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
    for name, value in {
        "ENDPOINT": server.url,
        "HUGGINGFACE_CO_URL_TEMPLATE": server.url + "/{repo_id}/resolve/{revision}/{filename}",
        "HF_HUB_CACHE": str(tmp_path / "hf"),
        "HF_HUB_OFFLINE": False,
        "HF_HUB_DISABLE_TELEMETRY": True,
        "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
    }.items():
        monkeypatch.setattr(constants, name, value)
    yield server
    server.may_finish.set()
    server.shutdown()
    server.server_close()


@pytest.fixture
def models():
    """Run `collab models ...`."""
    return lambda *args: CliRunner().invoke(main, ["models", *map(str, args)], catch_exceptions=False)


@pytest.fixture
def put():
    """Put a stand-in for a model on disk."""
    from collab_cli.models.choose import find

    def put(spec):
        path = find(spec).source.path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(b"GGUF")
        return path

    return put


@pytest.fixture
def no_quantiser(monkeypatch):
    """Skip the start of a process where the quantisation is not what is tested."""
    monkeypatch.setattr(
        "collab_cli.models.convert.quantise", lambda source, target, _: target.hardlink_to(source)
    )


@pytest.fixture
def checkpoint(tmp_path):
    """Write a small model with random weights as transformers would; give its folder and weights."""

    def checkpoint(dtype=np.float32, **changes):
        config = {
            "model_type": "llama",
            "vocab_size": 288,
            "hidden_size": 64,
            "intermediate_size": 96,
            "num_hidden_layers": 2,
            "num_attention_heads": 4,
            "num_key_value_heads": 2,
            "max_position_embeddings": 512,
            "rms_norm_eps": 1e-5,
            "rope_theta": 500,
        } | changes
        folder = tmp_path / "tuned"
        folder.mkdir()
        random = np.random.default_rng(0)
        weights = {
            name: random.normal(*((1, 0.2) if len(shape) == 1 else (0, 0.15)), shape).astype(dtype)
            for name, shape in Architecture.model_validate(config).shapes().items()
        }
        save_file(weights, folder / "model.safetensors")
        tokens = [*gguf.vocab.bytes_to_unicode().values(), "ab"]
        tokeniser = {
            "model": {"type": "BPE", "vocab": {t: i for i, t in enumerate(tokens)}, "merges": [["a", "b"]]},
            "pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": False, "use_regex": True},
            "added_tokens": [
                {"id": 257, "content": "<|im_end|>", "special": True},
                {"id": 258, "content": "<think>", "special": False},
            ],
        }
        (folder / "config.json").write_text(json.dumps(config))
        (folder / "tokenizer.json").write_text(json.dumps(tokeniser))
        (folder / "tokenizer_config.json").write_text('{"eos_token": "<|im_end|>", "chat_template": "old"}')
        return folder, weights

    return checkpoint
