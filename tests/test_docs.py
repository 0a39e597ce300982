"""The manual is true: its examples run, its links lead somewhere, and its lists are complete.

A fenced `sh` or `python` block is run, and one with a title is written to that file. Examples that
need a download or a cluster are in `console` blocks.
"""

import re
import shlex
import shutil
from pathlib import Path

import pytest

import blindner
from blindner.catalog import sample_text
from blindner_cli.main import COMMANDS
from tests.resources import TINY_FLAGS, pos_model, small_corpus_folder

ROOT = Path(__file__).resolve().parents[1]
MANUAL = sorted(ROOT.glob("docs/*.md"))
PAGES = [ROOT / "README.md", *MANUAL, *sorted(ROOT.glob("results/*.md"))]
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)


@pytest.fixture
def desk(tmp_path, monkeypatch):
    """A working folder with the files that the examples take for granted."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    shutil.copytree(ROOT / "examples", "examples")
    for name in ("my-corpus", "new-domain", "gold", "predicted"):
        shutil.copytree(small_corpus_folder(), name)
    for name in ("gold.conll", "predicted.conll"):
        shutil.copy("gold/news/test.conll", name)


def run_line(cli, line):
    words, text = shlex.split(line, comments=True), None
    if words[0] == "echo":
        text, words = words[1], words[3:]
    assert words[0] == "blindner"
    result = cli(*words[1:], input=text)
    assert result.exit_code == 0, f"{line}\n{result.output}"


@pytest.mark.parametrize(
    "page",
    [p for p in MANUAL if re.search("```(sh|python)\n", p.read_text("utf-8"))],
    ids=lambda p: p.name,
)
def test_the_examples_run(page, desk, cli):
    for language, title, code in BLOCK.findall(page.read_text("utf-8")):
        if title:
            Path(title).write_text(code, "utf-8")
        elif language == "python":
            exec(code, {})
        elif language == "sh":
            for line in code.replace("\\\n", " ").splitlines():
                run_line(cli, line)


def test_the_example_of_topic_remedies_runs(desk, cli):
    flags = ["--external", sample_text(), "--targets", "news", *TINY_FLAGS]
    result = cli("lodo", "my-corpus", "--config", "examples/topic-remedies.toml", *flags)
    assert result.exit_code == 0
    assert "ext-soft-stop" in result.stdout


def test_the_example_of_the_first_paper_runs(desk, cli):
    flags = ["--external", sample_text(), "--targets", "news", *TINY_FLAGS]
    flags += ["--set", f"features.pos_tagger={pos_model()}"]
    result = cli("lodo", "my-corpus", "--config", "examples/first-paper.toml", *flags)
    assert result.exit_code == 0
    assert "t-test" in result.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_reference_is_current(cli):
    assert (ROOT / "docs/settings.md").read_text("utf-8") == cli("settings").stdout


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("docs/commands.md", [f"`{name}" for name in COMMANDS]),
        ("docs/python.md", [f"`{name}" for name in blindner.__all__]),
        ("README.md", [f"(docs/{page.name})" for page in MANUAL]),
    ],
)
def test_nothing_is_left_out(page, names):
    text = (ROOT / page).read_text("utf-8")
    assert [name for name in names if name not in text] == []
