"""Every number in `methods/` that was chosen by measuring, with the command that shows its effect."""

SURE_DECISION = 0.95
"""A decision takes no further lane once its best option has this probability."""
