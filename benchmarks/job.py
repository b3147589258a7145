"""The work that every side is given, and what each reports."""

from typing import Any, Literal

from pydantic import BaseModel, TypeAdapter

from collab_cli.usage import Usage


class Job(BaseModel):
    """The questions of `data`, or the one `question`."""

    model: str
    threads: int
    method: str
    settings: dict[str, Any]
    question: str | None = None
    kind: Literal["text", "long"] | None = None
    data: str = ""
    limit: int | None = None
    shots: int | None = None
    subset: Literal["knowledge"] | None = None

    def but(self, **settings: Any) -> "Job":
        return self.model_copy(update={"settings": self.settings | settings})

    def arguments(self) -> list[str]:
        """The `collab` command line that does it."""
        flags = []
        for name, value in (
            self.model_dump(exclude={"settings", "question", "data"}) | self.settings
        ).items():
            flag = name.replace("_", "-")
            if value is not None:
                flags.append(f"--no-{flag}" if value is False else f"--{flag}={value}")
        command, subject = ("ask", self.question) if self.question else ("eval", self.data)
        return [command, "--json", *flags, "--", subject]


JOBS = TypeAdapter(list[Job])


class Run(Usage):
    """`seconds` leaves out starting up and loading the model; `process_seconds` leaves out nothing."""

    process_seconds: float = 0.0
    peak_bytes: int = 0
