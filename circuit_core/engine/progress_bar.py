"""The bar that a long call from Python shows."""

from tqdm import tqdm

_SECONDS_BEFORE_SHOWING = 2


def progress_bar(title: str, total: float, shown: bool = True) -> tqdm:
    """Plain text on stderr, which needs no widgets in a notebook. A quick call shows nothing."""
    return tqdm(
        desc=title,
        total=total,
        disable=not shown,
        delay=_SECONDS_BEFORE_SHOWING,
        leave=False,
        miniters=0,
        bar_format="{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}",
    )
