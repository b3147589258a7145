"""Times collab against plain uses of the same llama.cpp. Run `python -m benchmarks --help` in a checkout."""
