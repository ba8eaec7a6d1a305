"""What exports have written, so that a later one can remove what is out of date and nothing else.

The record is in the store, which leaves the folder with nothing but what the user asked for.
"""

from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel, Field

from circuit_core.store.cache import digest
from circuit_core.store.files import checksum
from circuit_core.store.paths import home
from circuit_core.store.run import Run
from circuit_core.store.written import Written, editing


class _File(BaseModel):
    checksum: str
    fingerprint: str  # of the run that it came from


class _Record(Written):
    files: dict[str, _File] = Field(default_factory=dict)  # by path within the folder


def record_export(run: Run, folder: Path, written: Sequence[Path], remove_stale: bool) -> None:
    """Stale files came from an export of other results, and have not been written again or edited since."""
    fingerprint = run.manifest.fingerprint
    with editing(home() / ".exports" / f"{digest(folder.resolve())}.json", _Record) as record:
        for path in written:
            record.files[path.relative_to(folder).as_posix()] = _File(checksum=checksum(path), fingerprint=fingerprint)
        for name, file in list(record.files.items()):
            if remove_stale and file.fingerprint != fingerprint:
                if (folder / name).is_file() and checksum(folder / name) == file.checksum:
                    (folder / name).unlink()
                del record.files[name]
