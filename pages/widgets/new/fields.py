"""Fields of the New run page."""

from collections.abc import Callable
from typing import Any


def kept(widget: Callable[..., Any], label: str, name: str, *args: Any, **looks: Any) -> Any:
    """A widget that keeps its value while it is hidden, and while the user looks at other pages."""
    return widget(label, *args, key=f"new-{name}", persist_state="session", **looks)
