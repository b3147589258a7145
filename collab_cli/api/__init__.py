"""The Python API. `collab_cli` exports its public names."""
