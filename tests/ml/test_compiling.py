"""What happens in a fresh process: imports, the cache, the notice, and the kernels with bounds checks on."""

import os
import re
import subprocess
import sys
from pathlib import Path

import ml
from ml import compiling

ROOT = Path(ml.__file__).parent.parent
SMALL_KERNEL = "import ml; print(ml.concordance_index([1, 1], [1, 2], [2, 1]))"


def python(*arguments, **environment):
    command = [sys.executable, *arguments]
    result = subprocess.run(command, cwd=ROOT, env=os.environ | environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result


def test_importing_the_package_loads_nothing_heavy():
    assert python("-c", "import ml, sys; print({'numba', 'numpy', 'sklearn'} & set(sys.modules))").stdout == "set()\n"


def test_compiling_is_announced_and_happens_once(tmp_path):
    first, second = (python("-c", SMALL_KERNEL, NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(2))
    assert first.stderr.count("Compiling") == 1 and second.stderr == ""
    assert first.stdout == second.stdout == "1.0\n"


def test_it_works_with_nowhere_to_keep_the_cache(tmp_path):
    (tmp_path / "file").touch()
    nowhere = {
        "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator",
        "NUMBA_CACHE_DIR": str(tmp_path / "file" / "x"),
    }
    assert python("-c", SMALL_KERNEL, **nowhere).stdout == "1.0\n"


def test_a_change_to_any_inlined_code_renews_the_cache():
    sources = {path.stem: path.read_text() for path in (ROOT / "ml").glob("*.py")}
    only_inlined = {
        name for name, source in sources.items() if re.search("^@inline", source, re.M) and "@kernel" not in source
    }
    assert only_inlined <= set(compiling._SHARED)


def test_no_kernel_goes_out_of_bounds():
    """Runs the tests that reach every kernel, damaged models included, with every index checked."""
    names = ("binning", "splitting", "growing", "predicting", "sweeping", "saving", "out_of_bag")
    files = [f"tests/ml/test_{name}.py" for name in names]
    cache = ROOT / ".pytest_cache" / "bounds-checked"
    python("-m", "pytest", "-qx", "-p", "no:cacheprovider", *files, NUMBA_BOUNDSCHECK="1", NUMBA_CACHE_DIR=str(cache))
