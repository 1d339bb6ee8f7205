"""Opens users' files, telling a missing file from a failing disk."""

import errno
import mmap
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader
from pathlib import Path

from metric_impl.errors import Failed

_LASTING_ERRORS = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.ENAMETOOLONG)
_DECODER_BYTES = 2**26
_DECODER_BYTES_A_PIXEL = 32


@contextmanager
def reporting_io(path: Path, reason: str) -> Iterator[None]:
    """Turns an OSError into `Failed`: `reason` if nothing is there, else a transient `io_error`."""
    try:
        yield
    except OSError as error:
        if error.errno in _LASTING_ERRORS:
            raise Failed(reason, f"{path} does not exist, or is a broken link. Check the path.") from error
        message = f"{path} could not be read ({error.strerror}). Check its permissions and disk; run again."
        raise Failed("io_error", message, transient=True) from error


@contextmanager
def reading(path: Path, reason: str) -> Iterator[BufferedReader]:
    """The open file, if it is a regular one and not empty. A pipe or a device might never end."""
    with reporting_io(path, reason):
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise Failed(reason, f"{path} is not a regular file. Check the path.")
        if status.st_size == 0:
            raise Failed(reason, f"{path} is empty (0 bytes). Write or copy it again.")
        with path.open("rb") as file:
            yield file


def rule_out_memory(pixels: int) -> None:
    """Raises MemoryError if a decoder could not work on such a picture now. Most report that as damage."""
    try:
        mmap.mmap(-1, _DECODER_BYTES + _DECODER_BYTES_A_PIXEL * pixels).close()
    except OSError as error:
        raise MemoryError("Too little memory is left for a decoder") from error
