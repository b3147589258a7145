"""What a typed answer must look like. Nothing here needs a model."""

from collab_cli.schemas.schema import GivenSchema, Schema, UnfitError, read_schema

__all__ = ["GivenSchema", "Schema", "UnfitError", "read_schema"]
