"""Letting a command reuse the memory that it frees."""

import ctypes
import os
import platform

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
"""The numbers of two settings of glibc's `mallopt`."""
KEPT_BYTES, POOLED_BYTES = 256 << 20, 32 << 20


def keep_freed_memory() -> None:
    """Keep freed memory for the next batch. Call this before Polars is imported.

    By default each large array goes back to the system at once, which must clear new pages for the
    next one. Only commands call this, since a library should leave its host's allocators alone.
    """
    os.environ.setdefault("_RJEM_MALLOC_CONF", "oversize_threshold:0,dirty_decay_ms:5000")
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_THRESHOLD, POOLED_BYTES)
        libc.mallopt(M_TRIM_THRESHOLD, KEPT_BYTES)
