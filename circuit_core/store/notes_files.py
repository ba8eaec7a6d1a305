"""Where a run's notes are kept.

They are inside the run's folder, so that one rename moves both and no crash can part them. A shipped run's folder is
replaced by every release, so its notes are in the user's store. Format 1 kept notes in `NAME.notes.json` beside the
run: such a file is read where it is, and moved when the run or its notes first change.
"""

import shutil
from pathlib import Path

from circuit_core.schema.errors import StoreError
from circuit_core.store.cache import digest
from circuit_core.store.files import whole_file
from circuit_core.store.paths import SHIPPED, home, is_shipped, shipped_folders
from circuit_core.store.run import Run

NOTES = "notes.json"


def notes_path(folder: Path) -> Path:
    """Where the notes of the run in `folder` are written."""
    if is_shipped(folder):
        return home() / ".notes" / folder.relative_to(SHIPPED) / NOTES
    return folder / NOTES


def format_1_path(folder: Path) -> Path:
    if is_shipped(folder):
        folder = home() / folder.relative_to(SHIPPED)
    return folder.with_name(f"{folder.name}.notes.json")


def _may_have_format_1_notes(folder: Path) -> bool:
    try:
        return is_shipped(folder) or Run(folder, folder.name).manifest.format_version == 1
    except StoreError:
        return True


def path_to_read(folder: Path) -> Path:
    path, earlier = notes_path(folder), format_1_path(folder)
    return earlier if not path.exists() and earlier.is_file() and _may_have_format_1_notes(folder) else path


def migrate_notes(folder: Path) -> None:
    """Call it under the store's lock before changing a run or its notes.

    Format 1 filed the notes on shipped runs under `demo/` in the store. That may be inside a run named `demo`, and a
    run that hides a shipped one shares its file, so all of those move at the same time.
    """
    hiding = [home() / name for name in shipped_folders() if (home() / name).is_dir()]
    moves = {notes_path(run): path_to_read(run) for run in (*shipped_folders().values(), *hiding, folder)}
    moves = {target: source for target, source in moves.items() if source != target}
    for target, source in moves.items():
        with whole_file(target) as file:
            file.write(source.read_bytes())
    for source in moves.values():
        source.unlink(missing_ok=True)


def inherit_notes(earlier: Path, successor: Path, earlier_model: str, model: str) -> None:
    """Copies the notes of the run in `earlier` into the folder `successor`; the models are their revisions.

    What was written about one model says nothing of another. It is set aside, and comes back with that model.
    """

    def set_aside(revision: str) -> Path:
        return successor / f"notes-on-model-{digest(revision)[:8]}.json"

    for path in notes_path(earlier).parent.glob("notes*.json*"):
        shutil.copyfile(path, set_aside(earlier_model) if path.name == NOTES else successor / path.name)
    if set_aside(model).exists():
        set_aside(model).replace(successor / NOTES)
