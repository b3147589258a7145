import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _own_home(tmp_path_factory, monkeypatch):
    """No test reads or writes the user's models, settings or cache."""
    monkeypatch.setenv("COLLAB_HOME", str(tmp_path_factory.mktemp("home")))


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
