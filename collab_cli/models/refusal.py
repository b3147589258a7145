"""The one failure after which another default model is tried."""

from collab_cli.errors import CollabError


class RefusedError(CollabError):
    """The hub was reached and will not give this repository."""

    def __init__(self, reason: str) -> None:
        super().__init__(
            f"{reason}.\nCheck the name. For a private or gated model, set HF_TOKEN or run `hf auth login`."
        )
        self.reason = reason
