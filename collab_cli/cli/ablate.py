import click


@click.group("ablate")
def command() -> None:
    """Study how the wordings in a set change the fused answer."""
