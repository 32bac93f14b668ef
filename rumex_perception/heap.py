"""Keeps the memory of one frame or batch for the next."""

import ctypes
import sys

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # from malloc.h
_LARGEST_BLOCK = 32 * 2**20  # the most that glibc takes


def keep_freed_memory(megabytes: int) -> None:
    """glibc would hand each large array back to the kernel, which zeroes it anew page by page."""
    if sys.platform == "linux":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_MMAP_THRESHOLD, _LARGEST_BLOCK)
        mallopt(_TRIM_THRESHOLD, megabytes * 2**20)
