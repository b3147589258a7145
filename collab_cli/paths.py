"""Where collab keeps its files. `COLLAB_HOME` puts all of them under one folder."""

import os
from pathlib import Path

import platformdirs


def _folder(name: str, default: Path) -> Path:
    home = os.environ.get("COLLAB_HOME")
    return Path(home).expanduser() / name if home else default


def config_dir() -> Path:
    """Settings, the user's own models.toml, prompt overrides and calibrations."""
    return _folder("config", platformdirs.user_config_path("collab"))


def models_dir() -> Path:
    return _folder("models", platformdirs.user_data_path("collab") / "models")


def cache_dir() -> Path:
    """Files that are safe to lose."""
    return _folder("cache", platformdirs.user_cache_path("collab"))


def bundled(name: str) -> Path:
    """`models.toml` or `prompts`: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parent
    return package.parent / name if (package.parent / "pyproject.toml").exists() else package / name
