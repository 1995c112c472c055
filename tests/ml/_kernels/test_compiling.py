"""What happens in a fresh process: imports, the cache, the notice, and the kernels with bounds checks on."""

import os
import subprocess
import sys
from pathlib import Path

import ml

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


def test_a_change_to_anything_that_a_kernel_inlines_renews_the_cache(tmp_path):
    header = "from ml._kernels.compiling import cached, inline\n"
    (package := tmp_path / "fees").mkdir()
    (package / "net.py").write_text(f"{header}from fees import rates\n@inline\ndef net(x): return x - rates.FEE")
    (package / "total.py").write_text(f"{header}from fees.net import (\nnet)\n@cached()\ndef total(x): return net(x)")
    script = f"import sys; sys.path.append({str(tmp_path)!r}); from fees.total import total; print(total(100))"
    (package / "__init__.py").touch()
    for fee in (1, 25):
        (package / "rates.py").write_text(f"FEE = {fee}")
        assert python("-c", script).stdout == f"{100 - fee}\n"
    assert list(package.glob("__pycache__/*.nbi"))


def test_no_kernel_goes_out_of_bounds():
    """Runs the tests that reach every kernel, damaged models included, with every index checked."""
    names = ("binning", "splitting", "growing", "gathering", "lists", "monotonic", "predicting", "sweeping")
    files = [Path(__file__).with_name(f"test_{name}.py") for name in names]
    files += [ROOT / "tests" / "ml" / name for name in ("test_saving.py", "forest/test_out_of_bag.py")]
    cache = ROOT / ".pytest_cache" / "bounds-checked"
    python("-m", "pytest", "-qx", "-p", "no:cacheprovider", *files, NUMBA_BOUNDSCHECK="1", NUMBA_CACHE_DIR=str(cache))
