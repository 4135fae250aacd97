"""Doctests, import cost and kernel caching of the built-in methods."""

import doctest
import inspect
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from hinexp.methods import METHODS
from tests.support import ROOT


@pytest.mark.parametrize("name", METHODS)
def test_docstring_example_passes(name):
    failed, attempted = doctest.testmod(inspect.getmodule(METHODS[name]))
    assert attempted and not failed


def run_python(code, directory, **variables):
    environment = os.environ | {"PYTHONPATH": str(directory)} | variables
    process = subprocess.run(
        [sys.executable, "-c", code], env=environment, capture_output=True, text=True
    )
    assert process.returncode == 0, process.stderr
    return process.stdout.strip()


def test_importing_methods_imports_no_slow_library():
    code = (
        # Older versions of scipy.sparse load scipy.linalg themselves.
        "import sys, scipy.sparse; before = set(sys.modules);"
        "from hinexp.methods import METHODS; list(METHODS.values());"
        "print({'numba', 'pandas', 'scipy.linalg'} & (set(sys.modules) - before))"
    )
    assert run_python(code, ROOT) == "set()"


def test_kernels_compile_without_a_writable_cache_directory():
    shutil.copytree(ROOT / "hinexp", "hinexp", ignore=shutil.ignore_patterns("__pycache__"))
    # A file in place of a directory blocks root too, which permissions would not.
    for package in Path("hinexp").resolve().rglob("__init__.py"):
        blocked = package.with_name("__pycache__")
        blocked.touch()
    code = (
        "import numpy as np; from scipy.sparse import csr_array;"
        "import hinexp.methods.blend.scoring;"
        "from hinexp.walks.graph import SparseProduct, pad_to_block;"
        "block = pad_to_block(np.ones((1, 1)), np.float32);"
        "print(SparseProduct(csr_array([[2.0]]), np.float32)(block)[0, 0])"
    )
    cache_directories = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(blocked))
    assert run_python(code, Path.cwd(), **cache_directories) == "2.0"


def test_kernel_is_cached_until_a_file_that_it_inlines_changes():
    shutil.copytree(ROOT / "hinexp", "hinexp", ignore=shutil.ignore_patterns("__pycache__"))
    sources = {
        "constants": "VALUE = 1",
        "inlined": "from hinexp.walks.constants import VALUE\n@inline\ndef get(): return VALUE",
        "outer": "from hinexp.walks.inlined import get\n@kernel\ndef compute(): return get()",
    }
    for name, source in sources.items():
        header = "from hinexp.walks.compiling import inline, kernel\n"
        Path(f"hinexp/walks/{name}.py").write_text(header + source)
    code = "from hinexp.walks.outer import compute; print(compute(), len(compute.stats.cache_hits))"
    assert [run_python(code, Path.cwd()) for _ in range(2)] == ["1 0", "1 1"]
    Path("hinexp/walks/constants.py").write_text("VALUE = 22")
    assert run_python(code, Path.cwd()) == "22 0"
