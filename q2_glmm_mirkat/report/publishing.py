"""Replacing the report in a directory as a whole, without touching any other file."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from ..stats.errors import InputError, examples

PAGE_NAME = "index.html"
_SIGNATURE = "<footer>q2-glmm-mirkat"
_STAGING_PREFIX = ".q2-glmm-mirkat-"
_LINK = re.compile(r'<(?:a href|img src)="([\w.-]+)"')
_CHECKSUM = re.compile(r"^<!-- sha256 (\w+) (\S+) -->$", re.MULTILINE)


@contextmanager
def publish_report(directory: Path) -> Iterator[Path]:
    """Yield an empty staging directory, whose files then replace the report in `directory`.

    If anything raises, `directory` keeps its earlier contents.
    """
    if directory.exists() and not directory.is_dir():
        raise InputError(f"{str(directory)!r} is a file, but a report needs a directory.")
    directory.mkdir(parents=True, exist_ok=True)
    # A killed process leaves its staging directory behind.
    names = {path.name for path in directory.iterdir() if not path.name.startswith(_STAGING_PREFIX)}
    report_names = _list_report_files(directory)
    if names and not report_names:
        raise InputError(f"{str(directory)!r} holds other files, which a report could overwrite.")
    with TemporaryDirectory(prefix=_STAGING_PREFIX, dir=directory) as temporary:
        staging, backup = Path(temporary, "new"), Path(temporary, "old")
        staging.mkdir()
        backup.mkdir()
        yield staging
        new_names = sorted(path.name for path in staging.iterdir())
        if conflicts := [name for name in new_names if name in names - report_names]:
            raise InputError(
                f"The report would overwrite {examples(conflicts)} in {str(directory)!r}, which "
                "the earlier report did not write or which has changed since. Move those files, "
                "or choose another directory."
            )
        _append_checksums(staging, new_names)
        moves = [(directory / name, backup / name) for name in sorted(report_names)]
        _move_all([*moves, *((staging / name, directory / name) for name in new_names)])


def _list_report_files(directory: Path) -> set[str]:
    """Return the names of an earlier report's page, and of the unchanged files that it links."""
    page = directory / PAGE_NAME
    text = page.read_text("utf-8", errors="replace") if page.is_file() else ""
    if _SIGNATURE not in text:
        return set()
    checksums = {name: checksum for checksum, name in _CHECKSUM.findall(text)}
    linked = (name for name in set(_LINK.findall(text)) if (directory / name).is_file())
    return {PAGE_NAME} | {
        name
        for name in linked
        if name not in checksums or checksums[name] == _compute_checksum(directory / name)
    }


def _append_checksums(directory: Path, names: list[str]) -> None:
    others = (name for name in names if name != PAGE_NAME)
    lines = [f"\n<!-- sha256 {_compute_checksum(directory / name)} {name} -->" for name in others]
    with (directory / PAGE_NAME).open("a", encoding="utf-8") as page:
        page.writelines(lines)


def _compute_checksum(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    """Rename each source to its target, and undo every rename if one fails or is interrupted."""
    with ExitStack() as rollback:
        for source, target in moves:
            rollback.callback(_undo_move, source, target)
            source.rename(target)
        rollback.pop_all()


def _undo_move(source: Path, target: Path) -> None:
    if not source.exists():
        target.rename(source)
