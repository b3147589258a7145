"""Reads and writes rows of named cells, one at a time. It knows file formats, and nothing of questions."""
