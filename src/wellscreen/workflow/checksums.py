"""Checksums of files, read again only when a file's size or times have changed."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import xxhash

from wellscreen.files import write_file
from wellscreen.workflow.store import STATE, read_json, to_json

UNREADABLE_FILE = "unreadable"


def checksum(path: Path) -> str:
    """XXH3-128, as `xxhsum -H2` prints it."""
    hasher = xxhash.xxh3_128()
    try:
        with path.open("rb", buffering=0) as file:
            while block := file.read(1 << 20):
                hasher.update(block)
    except (FileNotFoundError, PermissionError):
        return UNREADABLE_FILE
    return hasher.hexdigest()


def _signature(path: str | Path) -> str:
    """The change time is in it because, unlike the modification time, no copy can set it back."""
    try:
        status = os.stat(path)  # noqa: PTH116 - pathlib takes three times as long, for every file of a plate
    except FileNotFoundError:
        return ""
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


class WellChecksums:
    """The checksums of one well's files. Wells that share a container file share `known`."""

    def __init__(self, plate_folder: str, well_folder: str, known: dict[tuple[str, str], str] | None = None):
        self._path = STATE / "checksums" / plate_folder / f"{well_folder}.json"
        self._stored = read_json(self._path) if self._path.exists() else {}
        self._known = {} if known is None else known
        self._known.update({(name, signature): value for name, (signature, value) in self._stored.items()})

    def of(self, root: Path, names: Iterable[str]) -> dict[str, str]:
        entries = {}
        for name in names:
            key = name, _signature(root / name)
            if key not in self._known:
                self._known[key] = checksum(root / name)
            entries[name] = [key[1], self._known[key]]
        if entries != self._stored:
            write_file(self._path, to_json(entries))
        return {name: value for name, (_, value) in entries.items()}


def listing(path: Path, *, skip: Iterable[Path]) -> str:
    """A digest that changes when any file at or below `path` does."""
    visited = {folder.resolve() for folder in skip}
    lines = sorted(_lines(str(path), visited)) if path.is_dir() else [_signature(path)]
    return xxhash.xxh3_128_hexdigest(os.fsencode("\n".join(lines)))


def _lines(folder: str, visited: set[Path]) -> Iterator[str]:
    """Like a scan, it passes over closed folders, and links that lead back up."""
    real = Path(folder).resolve()
    if real in visited or not os.access(folder, os.R_OK | os.X_OK):
        return
    visited.add(real)
    with os.scandir(folder) as entries:
        for entry in entries:
            if not entry.is_dir():
                yield f"{entry.path} {_signature(entry.path)}"
            elif not (entry.is_symlink() and real.is_relative_to(Path(entry.path).resolve())):
                yield from _lines(entry.path, visited)
