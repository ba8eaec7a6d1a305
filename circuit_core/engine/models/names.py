"""TransformerLens's short names for models, such as "gpt2-small"."""

import json
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

# Read as a file, because importing TransformerLens takes seconds and a finished study returns at once.
_ALIASES = "transformer_lens/tools/model_registry/data/model_aliases.json"
_MOVED_ON_THE_HUB = {
    "distilgpt2": "distilbert/distilgpt2",
    **{name: f"openai-community/{name}" for name in ("gpt2", "gpt2-medium", "gpt2-large", "gpt2-xl")},
}


@cache
def _official_names() -> dict[str, str]:
    aliases = json.loads(Path(str(distribution("transformer-lens").locate_file(_ALIASES))).read_bytes())["aliases"]
    return {alias.lower(): official for official, names in aliases.items() for alias in names}


def hub_names(name: str) -> list[str]:
    """The names under which this model may have been downloaded; the last is its name on the hub today."""
    if "/" in name:
        return [name]
    official = _official_names().get(name.lower(), name)
    return [official, _MOVED_ON_THE_HUB.get(official, official)]
