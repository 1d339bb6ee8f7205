"""Makes glibc keep freed memory for the next tensor.

By default it maps each large block afresh, and the kernel clears every page again: a third of
SAM 2.1's time on a CPU. The setting belongs to the process; other C libraries are left alone.
"""

import ctypes
import platform

M_TRIM_THRESHOLD, M_TOP_PAD, M_MMAP_THRESHOLD = -1, -2, -3
MB = 2**20

_glibc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def reuse_freed_memory() -> None:
    # Before 2.35, glibc refuses more than 32 MB.
    if _glibc and (_glibc.mallopt(M_MMAP_THRESHOLD, 80 * MB) or _glibc.mallopt(M_MMAP_THRESHOLD, 32 * MB)):
        _glibc.mallopt(M_TRIM_THRESHOLD, 512 * MB)
        # Other threads' heaps, of 64 MB each, are given back when empty, unless they are needed as padding.
        _glibc.mallopt(M_TOP_PAD, 64 * MB)


def release_freed_memory() -> None:
    if _glibc:
        _glibc.malloc_trim(0)
