"""Writing to the store so that a reader finds all of a file or none of it."""

import hashlib
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock

from circuit_core.schema.errors import StoreError
from circuit_core.store.paths import home


@contextmanager
def writing(what: str) -> Iterator[None]:
    """Turns a full or read-only disk into a message."""
    try:
        yield
    except OSError as error:
        raise StoreError(
            f"Could not write {what}: {error.strerror or error}. Nothing that was finished is lost. Free some space "
            f"under {home()} (`dcd cache --clear` helps) or set DCD_HOME to another folder, then try again."
        ) from error


@contextmanager
def whole_file(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once it is complete and on disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def store_lock() -> FileLock:
    """Held briefly by whoever changes which runs exist, or their notes. It can be taken again by its holder."""
    home().mkdir(parents=True, exist_ok=True)
    return FileLock(home() / ".lock", is_singleton=True)


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def folder_size(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
