"""Shows the figures of `analysis/`: `build` lays them out as tables and plots, and `exports` saves them."""
