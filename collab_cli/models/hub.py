"""The calls to the Hugging Face hub, with its failures as messages."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import huggingface_hub
from huggingface_hub import constants
from huggingface_hub.errors import (
    HfHubHTTPError,
    LocalEntryNotFoundError,
    OfflineModeIsEnabled,
    RemoteEntryNotFoundError,
)

from collab_cli.errors import CollabError
from collab_cli.models.sources import RefusedError

_TIMEOUT_SECONDS = 30
_REFUSALS = (401, 403, 404, 410, 451)


class Hub:
    """One repository, held to the commit that was seen first so that its files belong together."""

    def __init__(self, repo: str) -> None:
        self.repo = repo
        self._commit: str | None = None

    def files(self) -> list[str]:
        # One request, and one that mirrors without the tree listing of `list_repo_files` also serve.
        with self._explained():
            info = huggingface_hub.HfApi().model_info(self.repo, timeout=_TIMEOUT_SECONDS)
        self._commit = info.sha
        return [file.rfilename for file in info.siblings or []]

    def size(self, file: str) -> int:
        """Ask this before `get`: it fails at once with no network, where a download retries for a while."""
        with self._explained():
            url = huggingface_hub.hf_hub_url(self.repo, file, revision=self._commit)
            metadata = huggingface_hub.get_hf_file_metadata(url, timeout=_TIMEOUT_SECONDS)
        if metadata.commit_hash is None:
            raise CollabError(
                f"something other than the hub answers at {constants.ENDPOINT}.\n"
                "Check for a network sign-in page or a proxy, and HF_ENDPOINT if it is set."
            )
        self._commit = self._commit or metadata.commit_hash
        return metadata.size or 0

    def get(self, file: str, folder: Path) -> Path:
        with self._explained():
            return Path(
                huggingface_hub.hf_hub_download(self.repo, file, revision=self._commit, local_dir=folder)
            )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        # Transfers fail with the classes of httpx, httpx2 or hf_xet, which share no other base.
        except Exception as error:
            # A download reports everything that its first request met as a file missing from the cache.
            cause = error.__cause__ if isinstance(error, LocalEntryNotFoundError) else None
            if isinstance(error, OSError) and error.errno:
                raise
            raise self._failure(cause or error) from None

    def _failure(self, error: BaseException) -> CollabError:
        if isinstance(error, OfflineModeIsEnabled):
            return CollabError(f"cannot download {self.repo} while HF_HUB_OFFLINE is set; unset it")
        if isinstance(error, RemoteEntryNotFoundError):
            file = error.response.url.path.rpartition("/")[2]
            return RefusedError(f"{self.repo} has no file {file}", "Check `files` in models.toml.")
        if isinstance(error, HfHubHTTPError):
            status = error.response.status_code
            if status in _REFUSALS:
                return RefusedError(
                    f"the hub refused {self.repo} (HTTP {status})",
                    "Check the name. For a private or gated model, set HF_TOKEN or run `hf auth login`.",
                )
            return CollabError(f"the hub could not serve {self.repo} (HTTP {status}); try again later")
        reason = str(error).partition("\n")[0] or type(error).__name__
        return CollabError(
            f"cannot download {self.repo} from {constants.ENDPOINT}: {reason}\n"
            "Check the network, or use a GGUF file or a model that is on disk."
        )
