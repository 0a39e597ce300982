"""What a researcher waits for, beside another installation of blindner.

    python benchmarks/rerun.py OTHER_BLINDNER CORPUS TARGET [--table EXTERNAL]

It times `ablate` on one target again after an edit to one feature. --table adds the tuned table of
the first paper's four systems, with its mean F1. Both use two cores. The table's time is also given
in bare sklearn-crfsuite fits of the target's fold.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import peer
from common import all_but

import blindner
from blindner.report.text import text_table

FEATURE = "def idea(tokens, i):\n    return tokens[i - 1].lower()[-{}:] + tokens[i][:1]\n"
EDITS = 3
TABLE_SECONDS = "The tuned table, seconds"


def run(*command: object) -> tuple[float, float]:
    """The command's seconds, and the peak megabytes of its largest process."""
    start = time.perf_counter()
    words = [*map(str, command), "--jobs", "2"]
    process = subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"This failed: {' '.join(words)}")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def rerun(program: str, corpus: str, target: str, folder: Path) -> float:
    """The median seconds of a rerun. A release that keeps no variants needs --overwrite."""
    plugin, seconds = folder / "ideas.py", []
    command = [program, "ablate", corpus, "--targets", target, "--plugin", plugin, "--add", "idea"]
    command += ["--out", folder / "ablation"]
    for edit in range(1 + EDITS):
        plugin.write_text(FEATURE.format(edit + 1))
        keeps_variants = (folder / "ablation/code").exists()
        seconds.append(run(*command, *([] if keeps_variants else ["--overwrite"]))[0])
    return sorted(seconds[1:])[EDITS // 2]


def table(program: str, corpus: str, external: str, folder: Path) -> dict[str, float]:
    seconds, memory = run(program, "lodo", corpus, "--external", external, "--out", folder / "run")
    [mean, *_] = json.loads((folder / "run/results.json").read_text())["comparison"]["means"]
    f1s = {f"Mean F1 of {name}": cell["f1"] for name, cell in mean["cells"].items()}
    return {TABLE_SECONDS: seconds, "Its largest process, MB": memory, **f1s}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("other", "corpus", "target"):
        parser.add_argument(name)
    parser.add_argument("--table", metavar="EXTERNAL")
    given, figures = parser.parse_args(), []
    for program in (given.other, str(Path(sys.executable).with_name("blindner"))):
        with TemporaryDirectory() as name:
            seconds = rerun(program, given.corpus, given.target, Path(name))
            more = table(program, given.corpus, given.table, Path(name)) if given.table else {}
        figures.append({"A rerun of ablate, seconds": seconds, **more})
    if given.table:
        # Last, since a child's peak memory starts from its parent's.
        bare, _ = peer.fit(all_but(blindner.load_corpus(given.corpus), given.target))
        for measured in figures:
            measured["The table, in bare fits"] = measured[TABLE_SECONDS] / bare
    other, ours = figures
    rows = [[n, f"{other[n]:.2f}", f"{ours[n]:.2f}", f"{ours[n] / other[n]:.2f}"] for n in ours]
    print(text_table(["", "Other", "This", "Ratio"], rows))


if __name__ == "__main__":
    main()
