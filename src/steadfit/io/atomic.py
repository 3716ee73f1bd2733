"""Files that are written whole or not at all."""

from __future__ import annotations

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from steadfit.errors import OptionError


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[Path]:
    """An empty temporary file that replaces `path` if the block succeeds, and is removed if not.

    A link is followed, and a file that is replaced keeps its permissions.
    """
    target, temporary = _begin(path)
    try:
        if target.exists():
            shutil.copymode(target, temporary)
        yield temporary
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


def check_writable(path: str | os.PathLike[str]) -> None:
    """Raise now what `atomic_write` would raise after a long fit."""
    _begin(path)[1].unlink()


def _begin(path: str | os.PathLike[str]) -> tuple[Path, Path]:
    target = Path(os.path.realpath(Path(path).expanduser()))
    temporary = target.parent / f".steadfit-{secrets.token_hex(6)}{target.suffix}"
    try:
        if target.exists() and not target.is_file():
            raise OptionError(f"Cannot write {path}: it is a folder or a device. Give the name of a file.")
        temporary.touch(exist_ok=False)
    except OSError as error:
        raise OptionError(
            f"Cannot write {path}: {error.strerror}. Choose a folder that exists and that you may write to."
        ) from error
    return target, temporary
