"""Lists the files under a folder."""

import os
from collections.abc import Iterator
from pathlib import Path

_CLUTTER = {"thumbs.db", "desktop.ini", "__macosx", "@eadir", "$recycle.bin", "system volume information"}
_ZARR_MARKS = {".zgroup", ".zattrs", "zarr.json"}


def is_zarr(folder: str) -> bool:
    return Path(folder).is_dir() and any(Path(folder, mark).exists() for mark in _ZARR_MARKS)


def walk(folder: str, seen: set[tuple[int, int]], left_out: list[tuple[str, str]]) -> Iterator[str]:
    """Paths of files and Zarr stores. Links are followed, and no folder is listed twice."""
    linked: list[str] = []
    yield from _walk(folder, seen, left_out, linked)
    # Links come last, so that a folder goes by its own name where it has one here.
    for link in linked:
        yield from _walk(link, seen, left_out, linked)


def _walk(
    folder: str, seen: set[tuple[int, int]], left_out: list[tuple[str, str]], linked: list[str]
) -> Iterator[str]:
    try:
        status = Path(folder).stat()
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except PermissionError:
        left_out.append((folder, "no permission to open this folder"))
        return
    if (status.st_dev, status.st_ino) in seen:
        return
    seen.add((status.st_dev, status.st_ino))
    names = {entry.name for entry in entries}
    if names & _ZARR_MARKS:
        yield folder
        return
    is_project = bool(names & {".wellscreen", ".snakemake"}) or Path(folder, "config", "config.yaml").exists()
    for entry in entries:
        path = entry.path.removeprefix(f".{os.sep}")
        if entry.name[0] == "." or entry.name.lower() in _CLUTTER or (is_project and entry.name == "results"):
            continue
        if not entry.is_symlink():
            if entry.is_dir():
                yield from _walk(path, seen, left_out, linked)
            elif entry.is_file():
                yield path
        elif not Path(path).is_dir():
            yield path
        elif not Path(folder).resolve().is_relative_to(Path(path).resolve()):
            linked.append(path)
