"""Answering from the user's documents."""
