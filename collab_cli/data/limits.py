"""The largest data set that is read. docs/data.md states the same figures."""

MAX_FIELD_CHARS = 100_000
MAX_ROWS = 1_000_000
MAX_CHOICES = 255
