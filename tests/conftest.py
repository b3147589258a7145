import signal
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# A shell's background job ignores Ctrl-C, and so would the processes that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def kernel_home(request, tmp_path_factory):
    """The kernels are compiled once and kept. A child process has an empty home, so it goes without them."""
    from collab_cli.llama import kernels

    cache = getattr(request.config, "cache", None)
    home = str(cache.mkdir("kernels") if cache else tmp_path_factory.mktemp("kernels"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("COLLAB_HOME", home)
        kernels.active()
        patch.setenv("COLLAB_KERNELS", "off")
        yield home


@pytest.fixture(autouse=True)
def _own_home(tmp_path_factory, monkeypatch):
    """No test reads or writes the user's models, settings or cache."""
    monkeypatch.setenv("COLLAB_HOME", str(tmp_path_factory.mktemp("home")))


@pytest.fixture(autouse=True)
def _short_route_prompt(monkeypatch):
    from collab_cli.methods import prompts

    files = prompts._bundled_files() | {"route": Path(__file__).with_name("route.toml")}
    files |= {path.stem: path for path in Path(__file__).with_name("prompts").glob("*.toml")}
    monkeypatch.setattr(prompts, "_bundled_files", files.copy)


@pytest.fixture(scope="session")
def random_gguf(tmp_path_factory):
    from tiny import random_model

    return random_model(tmp_path_factory.mktemp("gguf") / "random.gguf")


@pytest.fixture
def scripted(tmp_path_factory):
    from tiny import scripted_model

    return lambda script, **more: scripted_model(
        tmp_path_factory.mktemp("gguf") / "scripted.gguf", script, **more
    )
