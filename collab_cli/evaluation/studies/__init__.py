"""The paraphrase studies of SELF-COLLAB (section 3): quantity, quality, diversity."""
