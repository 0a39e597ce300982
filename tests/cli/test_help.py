import subprocess
import sys

PROGRAM = """
import sys
from blindner_cli.main import main
main(["--help"], standalone_mode=False)
print(sorted({"numpy", "numba", "gensim", "scipy", "torch"} & set(sys.modules)))
"""


def test_help_loads_no_heavy_library():
    output = subprocess.check_output([sys.executable, "-c", PROGRAM], text=True)
    assert "inspect" in output and output.endswith("\n[]\n")
