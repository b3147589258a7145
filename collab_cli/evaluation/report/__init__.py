"""From run folders to figures (`summary`), to tables and plots (`document`), to files (`exports`, `html`)."""
