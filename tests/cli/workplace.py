"""A folder that holds one of everything that a command can read."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import blindner
from tests.io.labelled import CLEAN, write

FILES = {
    **{f"s/{domain}/train.conll": CLEAN.replace("won", domain) for domain in ("mail", "news")},
    "kept/mail/train.conll": CLEAN,
    "kept/news/train.conll": CLEAN.replace("won", "lost"),
    "listed.toml": '[domains.mail]\ntrain = "kept/mail/train.conll"\n'
    '[domains.news]\ntrain = "kept/n*/*.conll"\n',
    "a.conll": CLEAN,
    "b.conll": CLEAN,
    "in.txt": "Zoë Lee left Oslo.\n",
    "texts/one.txt": "Acme grew.\n",
    "idea.py": "def initial(token):\n    return token[:1]\n",
    "vectors.txt": "Oslo 1 0\nAcme 0 1\n",
    "towns.txt": "Oslo\tLOC\n",
    "plan.toml": 'corpus = "s"\nexternal = "texts"\nplugins = ["idea.py"]\n',
}
QUICK = "--jobs 1 --set crf.max_iterations=3 --set significance.resamples=100"
PROGRAM = shlex.join([sys.executable, "-c", "from blindner_cli.main import main; main()"])


def furnish(folder):
    write(folder, FILES)
    settings = {"crf.max_iterations": 3, "significance.resamples": 100}
    blindner.train(folder / "a.conll", settings=settings, jobs=1).save(folder / "m.model")
    blindner.lodo(folder / "s", ["crf"], settings=settings, jobs=1, out=folder / "run")
    return folder


def state(folder="."):
    """Every name, with a file's content and mode."""
    return {
        path: path.is_file() and (path.read_bytes(), path.stat().st_mode)
        for path in Path(folder).rglob("*")
        if "__pycache__" not in path.parts
    }


def shell(line, **environment):
    """Runs a line of the real shell, in which `blindner` is the command."""
    script = f'blindner() {{ {PROGRAM} "$@"; }}\n{line}'
    return subprocess.run(
        ["sh", "-c", script], capture_output=True, env=os.environ | environment, check=False
    )
