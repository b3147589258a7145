"""`collab serve`: each HTTP request becomes a task for the engine, and its pieces become JSON."""
