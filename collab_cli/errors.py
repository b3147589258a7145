"""Expected failures. Each message names the cause and the remedy in a line or two."""


class CollabError(Exception):
    """Something outside the user's input went wrong: the network, the disk, memory. Exit status 1."""


class InputError(CollabError):
    """A file, flag or question cannot be used as given. Exit status 2."""
