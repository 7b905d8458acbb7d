"""Letting a command reuse the memory that it frees."""

import ctypes
import os
import platform

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -3, -8
"""The numbers of three settings of glibc's `mallopt`."""
KEPT_BYTES, POOLED_BYTES = 256 << 20, 32 << 20


def keep_freed_memory() -> None:
    """Keep freed memory for the next batch. Call this before Polars is imported.

    By default each large array goes back to the system at once, which must clear new pages for the
    next one. Only commands call this, since a library should leave its host's allocators alone.
    """
    os.environ.setdefault("_RJEM_MALLOC_CONF", "oversize_threshold:0,dirty_decay_ms:5000")
    _set_glibc(M_MMAP_THRESHOLD, POOLED_BYTES)
    _set_glibc(M_TRIM_THRESHOLD, KEPT_BYTES)


def share_one_heap() -> None:
    """Let threads reuse what other threads have freed. By default each keeps a heap of its own."""
    _set_glibc(M_ARENA_MAX, 1)


def _set_glibc(setting: int, value: int) -> None:
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(setting, value)
