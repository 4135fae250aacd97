"""Numba decorators for the compiled kernels."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from numba import njit

from hinexp.support.source_files import find_internal_imports, hash_files

Decorator = Callable[[Any], Any]


@cache
def _hash_imports(source_file: str) -> str:
    """Hash `source_file` and the modules of hinexp that its global names can come from."""
    return hash_files(find_internal_imports([Path(source_file)], include_nested=False))[:12]


def create_kernel_decorator(**options: Any) -> Decorator:
    """Return a decorator like `kernel` that passes `options`, such as `fastmath`, to numba."""

    def compile_lazily(function: Any) -> Any:
        # Numba names the cache file after the function, and invalidates it only when the function's
        # own file changes. Inlined helpers and constants from other files must invalidate it too.
        function.__qualname__ += f"_{_hash_imports(function.__code__.co_filename)}"
        try:
            return njit(nogil=True, cache=True, **options)(function)
        except RuntimeError:
            # No cache directory is writable, so each process compiles the kernel again.
            return njit(nogil=True, **options)(function)

    return compile_lazily


kernel: Decorator = create_kernel_decorator()
"""Compiles at the first call, releases the GIL, and caches the machine code if possible."""

inline: Decorator = njit(inline="always")
"""Compiles a helper function that is inlined into the calling kernel."""
