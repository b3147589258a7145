"""The ways of answering a question. This module loads nothing, so that the command line starts quickly."""

ASK_METHODS = ("auto", "origin", "collab", "direct", "cot", "sc")
"""Those that give one answer; `paraavg` only gives a mean score."""
