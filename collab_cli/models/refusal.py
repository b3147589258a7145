"""The one failure after which another default model is tried."""

from collab_cli.errors import CollabError


class RefusedError(CollabError):
    """The hub was reached and will not give this repository."""

    def __init__(self, reason: str, remedy: str) -> None:
        super().__init__(f"{reason}.\n{remedy}")
        self.reason = reason
