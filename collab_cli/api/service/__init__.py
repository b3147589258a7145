"""Replies for many callers at once, as tasks for the engine. `collab serve` puts them on HTTP."""
