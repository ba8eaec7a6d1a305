"""Finding a model's files, in a folder or on the hub. It needs no torch, and uses the network only if it must."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from circuit_core.engine.families import Family, family_of
from circuit_core.engine.models.names import hub_names
from circuit_core.schema.errors import ModelError

_SMALL_FILES = ["config.json", "tokenizer*", "special_tokens_map.json", "added_tokens.json", "vocab.json", "merges.txt"]
_WEIGHTS = ["model.safetensors", "model-*.safetensors", "model.safetensors.index.json"]


@dataclass(frozen=True)
class ModelFiles:
    """A supported model whose config and tokenizer are on this machine. Its weights may not be yet."""

    name: str
    folder: Path
    revision: str  # the hub's commit, or a digest that changes with any file in a user's folder
    family: Family
    repository: str | None  # its name on the hub; None for a user's folder

    @property
    def has_weights(self) -> bool:
        index = self.folder / "model.safetensors.index.json"
        parts = set(json.loads(index.read_bytes())["weight_map"].values()) if index.exists() else {"model.safetensors"}
        return all((self.folder / part).exists() for part in parts)

    def fetch_weights(self) -> None:
        if self.repository and not self.has_weights:
            _download(self.repository, self.revision, _WEIGHTS)
        if not self.has_weights:
            raise ModelError(
                f"{self.name} has no complete safetensors weights, and pickled ones are never read because they can "
                "run code. If you trust it, load it with transformers and write it out with save_pretrained()."
            )

    def config(self) -> Any:
        from transformers import AutoConfig

        return AutoConfig.from_pretrained(self.folder, trust_remote_code=False)

    def tokenizer(self) -> Any:
        from transformers import AutoTokenizer

        if not _has_tokenizer(self.folder):
            raise ModelError(f"{self.name} has no tokenizer files. Add them with tokenizer.save_pretrained().")
        return AutoTokenizer.from_pretrained(self.folder, trust_remote_code=False)


def _has_tokenizer(folder: Path) -> bool:
    return any((folder / file).exists() for file in ("tokenizer.json", "vocab.json", "tokenizer.model"))


def find_model(name: str | Path, revision: str | None = None) -> ModelFiles:
    folder, name = Path(name).expanduser(), str(name)
    repository = None
    if not folder.is_dir():
        if folder.is_absolute() or name.startswith("."):
            raise ModelError(f"There is no model folder {name}. Give a folder with config.json, or a hub name.")
        repository, folder = _snapshot(hub_names(name), revision)
    try:
        config = json.loads((folder / "config.json").read_bytes())
    except (OSError, ValueError) as error:
        raise ModelError(f"{name} has no readable config.json, so it is not a Hugging Face model.") from error
    revision = folder.name if repository else _digest(folder)
    return ModelFiles(name, folder, revision, family_of(name, config), repository)


def _snapshot(names: list[str], revision: str | None) -> tuple[str, Path]:
    for name in names:
        if folder := _cached(name, revision):
            return name, folder
    return names[-1], _download(names[-1], revision, _SMALL_FILES)


def _digest(folder: Path) -> str:
    # Reading many gigabytes on every start would be slow; no write leaves both of these times as they were.
    stats = [(path.name, path.stat()) for path in sorted(folder.iterdir()) if path.is_file()]
    marks = [(name, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for name, stat in stats]
    return hashlib.sha256(repr((folder.resolve(), marks)).encode()).hexdigest()[:40]


def _cached(name: str, revision: str | None) -> Path | None:
    from huggingface_hub import try_to_load_from_cache
    from huggingface_hub.errors import HFValidationError

    try:
        config = try_to_load_from_cache(name, "config.json", revision=revision)
    except HFValidationError as error:
        raise _unknown(name) from error
    return Path(config).parent if isinstance(config, str) and _has_tokenizer(Path(config).parent) else None


def _unknown(name: str) -> ModelError:
    return ModelError(
        f"{name!r} is neither a folder nor a model on the Hugging Face hub. Check the spelling, as in "
        "'openai-community/gpt2' or 'gpt2-small'; for a private model, sign in first with `hf auth login`."
    )


def _download(name: str, revision: str | None, patterns: list[str]) -> Path:
    from huggingface_hub import errors, snapshot_download

    try:
        return Path(snapshot_download(name, revision=revision, allow_patterns=patterns))
    except errors.GatedRepoError as error:
        raise ModelError(
            f"{name} is gated. Accept its terms at https://huggingface.co/{name}, then sign in with `hf auth login`."
        ) from error
    except (errors.RepositoryNotFoundError, errors.HFValidationError) as error:
        raise _unknown(name) from error
    except errors.RevisionNotFoundError as error:
        raise ModelError(f"{name} has no revision {revision!r} on the hub.") from error
    except (errors.LocalEntryNotFoundError, errors.OfflineModeIsEnabled, errors.HfHubHTTPError) as error:
        raise ModelError(
            f"{name} is not on this machine, and the hub cannot be reached or will not serve it. Go online once to "
            "download it (and unset HF_HUB_OFFLINE), or give the path of a folder that holds it."
        ) from error
