"""Atomic file writes, which leave no temporary file after an error or a signal."""

import os
import re
import shutil
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from operator import attrgetter
from pathlib import Path
from typing import Any, BinaryIO
lazy import fcntl

from bayescli.errors import BayesError
from bayescli.options.values import RawInput
from bayescli.streams import translate_read_errors

MAX_SYMLINK_DEPTH = 40
_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGPIPE", "SIGALRM", "SIGXCPU", "SIGBREAK")


@contextmanager
def write_atomically(
    flag: RawInput, input_status: os.stat_result | None = None
) -> Iterator[BinaryIO]:
    """Yield a temporary file that replaces the one that `flag` names, only on success.

    If the named file is also the input, `input_status` is its status from before it was read.
    """
    fix = "Name a file in a directory that exists, is writable and has free space."
    with translate_read_errors(str(flag), "cannot be written", fix, (OSError,)):
        path = Path(flag.get_text())
        descriptor = resolve_descriptor(path)
        if descriptor is not None or (path.exists() and not path.is_file()):
            # A device has no content to preserve, and the shell has already opened a descriptor.
            stream = path.open("wb") if descriptor is None else os.fdopen(os.dup(descriptor), "wb")
            with stream:
                yield stream
            return
        path = Path(os.path.realpath(path, strict=os.path.ALLOW_MISSING))  # raises on a loop
        if path.exists() and not os.access(path, os.W_OK):
            raise PermissionError(0, "it is read-only")
        temporary_path = path.with_name(f".bayescli-{os.urandom(6).hex()}.tmp")
        with ensure_cleanup(lambda: temporary_path.unlink(missing_ok=True)):
            # Windows cannot delete an open file, so a signal must close it first.
            with temporary_path.open("xb") as file, ensure_cleanup(file.raw.close):
                if path.exists():
                    _copy_metadata(path, temporary_path)
                yield file
                file.flush()
                os.fsync(file.fileno())
            if input_status and not _is_unchanged(path, input_status):
                problem = "is the input, and another process has changed it or is writing to it"
                fix = "It was not replaced. Write to another name, or wait for that process."
                raise BayesError(f"{flag} {problem}", fix)
            temporary_path.replace(path)


def _copy_metadata(source: Path, target: Path) -> None:
    """Give `target` the owner, group, mode and extended attributes of `source`."""
    old, new = source.stat(), target.stat()
    if (old.st_uid, old.st_gid) != (new.st_uid, new.st_gid):
        try:
            os.chown(target, old.st_uid, old.st_gid)
        except PermissionError:
            raise PermissionError(0, "a replacement could not keep its owner and group") from None
    shutil.copystat(source, target)
    target.touch()


def _is_unchanged(path: Path, old_status: os.stat_result) -> bool:
    """Return whether `path` has `old_status`, and no process may still append to it."""
    if sys.platform == "linux":
        with path.open("rb") as file, suppress(OSError):  # leases may not be available
            try:
                fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)  # SIGIO would be fatal
                fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            except BlockingIOError:  # the file is open for writing
                return False
    get_version = attrgetter("st_dev", "st_ino", "st_size", "st_mtime_ns")
    return get_version(path.stat()) == get_version(old_status)


def resolve_descriptor(path: Path) -> int | None:
    """Return the descriptor that a `path` such as /dev/stdout or /dev/fd/3 refers to, if any."""
    for _ in range(MAX_SYMLINK_DEPTH):
        resolved = Path(os.path.realpath(path.parent), path.name)
        if match := re.fullmatch(rf"/(?:dev|proc/{os.getpid()})/fd/([0-9]{{1,9}})", str(resolved)):
            return int(match[1])
        if not os.path.islink(resolved):  # noqa: PTH114 (Path.is_symlink raises for a bad name)
            break
        path = resolved.parent / resolved.readlink()
    return None


@contextmanager
def ensure_cleanup(clean_up: Callable[[], object]) -> Iterator[None]:
    """Call `clean_up` on exit, and on any terminating signal that is not being ignored."""

    def handle_signal(number: int, _: object) -> None:
        clean_up()
        signal.signal(number, previous_handlers[number])
        signal.raise_signal(number)

    previous_handlers: dict[int, Any] = {
        number: signal.signal(number, handle_signal)
        for number in signal.Signals
        if number.name in _SIGNALS and signal.getsignal(number) != signal.SIG_IGN
    }
    try:
        yield
    finally:
        clean_up()
        for number, handler in previous_handlers.items():
            signal.signal(number, handler)
