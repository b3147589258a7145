"""Better answers from a local language model."""
