import os
import subprocess
import sys

PROGRAM = """
import numpy as np
from blindner.features import keys
assert keys.distinct_rows(np.array([[1], [1], [2]], np.int32)).tolist() == [[1], [2]]
print(keys._fill.stats.cache_path is not None, sum(keys._fill.stats.cache_hits.values()))
"""
# Permissions do not bind root, so every cache folder is made to fail its test of writing.
READ_ONLY = """
from numba.core import caching
def refuse(self):
    raise PermissionError
caching._CacheLocator.ensure_cache_path = refuse
"""


def run(program, cache):
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(cache)}
    return subprocess.check_output([sys.executable, "-c", program], env=environment, text=True)


def test_a_kernel_is_compiled_once(tmp_path):
    assert [run(PROGRAM, tmp_path) for _ in range(2)] == ["True 0\n", "True 1\n"]


def test_kernels_work_where_no_cache_can_be_written(tmp_path):
    assert run(READ_ONLY + PROGRAM, tmp_path) == "False 0\n"
