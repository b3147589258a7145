"""The ways of answering a question. `method.py` says what a method is, and `registry.py` lists them."""
