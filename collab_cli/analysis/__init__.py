"""From run folders to figures. Nothing here needs a model, and `report/` shows what it computes."""
