"""The only importer of llama_cpp. Importing this file alone does not load the library."""

Tokens = tuple[int, ...]
