"""Makes glibc keep freed memory for the next tensor.

By default it maps each large block afresh, and the kernel clears every page again: a third of
SAM 2.1's time on a CPU. The setting belongs to the process; other C libraries are left alone.
"""

import ctypes
import platform

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
MB = 2**20


def reuse_freed_memory() -> None:
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        # Before 2.35, glibc refuses more than 32 MB.
        if mallopt(M_MMAP_THRESHOLD, 256 * MB) or mallopt(M_MMAP_THRESHOLD, 32 * MB):
            mallopt(M_TRIM_THRESHOLD, 1024 * MB)
