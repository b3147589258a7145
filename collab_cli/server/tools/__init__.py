"""The tools that a request offers, the model's calls of them, and the vote on those. None is ever run."""
