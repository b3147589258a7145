from typing import Literal

Kind = Literal["text", "number", "choice"]
