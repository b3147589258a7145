"""A table in, and the same table out with a column for each field, learning from checked rows."""
