"""The picture or table that a notebook shows for each of our objects."""


def html_of(shown: object) -> str | None:
    """None where there is none, and then a notebook prints the repr."""
    return None
