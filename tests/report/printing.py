"""What a reader of a PDF sees."""

import shutil
import subprocess

import pytest


def compiled(engine, source, folder):
    """The text of the PDF."""
    if not (shutil.which(engine) and shutil.which("pdftotext")):
        pytest.skip(f"{engine} or pdftotext is not installed")
    (folder / "main.tex").write_text(source, "utf-8")
    command = [engine, "-halt-on-error", "-interaction=nonstopmode", "-no-shell-escape", "main.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:]
    log = (folder / "main.log").read_text(errors="replace")
    assert "Missing character" not in log
    assert "Float too large" not in log
    text = subprocess.check_output(["pdftotext", "-layout", "main.pdf", "-"], cwd=folder)
    return " ".join(text.decode().split())
