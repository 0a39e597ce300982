"""Whatever the streams, the disk or the memory do, a command ends with a message at worst."""

import errno
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

import blindner
from tests.cli.workplace import shell
from tests.execution.processes import is_gone, start, wait_until
from tests.io.labelled import CLEAN, write

pytestmark = pytest.mark.usefixtures("workplace")

needs_dev_full = pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full")


def only_message(result):
    lines = result.stderr.decode().splitlines()
    [message] = [line for line in lines if not line.startswith("Warning: ")]
    assert result.returncode == 1
    return message


def test_a_name_that_the_terminal_cannot_show_is_escaped():
    write(Path("s"), {"почта/train.conll": CLEAN.replace("LOC", "ГОРОД")})
    result = shell("blindner score s s && blindner score s s --json >x", PYTHONIOENCODING="cp1252")
    assert result.returncode == 0 and "ГОРОД" in result.stdout.decode("unicode_escape")
    assert "ГОРОД" in str(json.loads(Path("x").read_bytes()))


@needs_dev_full
@pytest.mark.parametrize(
    "line", ["--version", "score --help", "score a.conll b.conll", "tag m.model in.txt"]
)
def test_a_full_disk_behind_standard_output(line):
    message = only_message(shell(f"blindner {line} > /dev/full"))
    assert message == "Error: Cannot write to standard output: No space left on device."


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("check - <&-", "Standard input is closed"),
        ("tag m.model <&-", "Standard input is closed"),
        ("score a.conll b.conll >&-", "Cannot write to standard output"),
    ],
)
def test_a_closed_stream_that_is_needed(line, cause):
    assert cause in only_message(shell(f"blindner {line}"))


def test_closed_streams_that_are_not_needed():
    assert shell("blindner convert s out.jsonl <&- >&- 2>&-").returncode == 0
    assert len(blindner.load_corpus("out.jsonl").documents) == 4


@pytest.mark.parametrize(
    "line",
    [
        "check shut/a",
        "check a.conll --against shut/a",
        "convert a.conll shut/a/b.conll",
        "convert a.conll shut/a",
        "score a.conll shut/a",
        "compare a.conll b.conll shut/a",
        "report shut/a",
        "inspect shut/a",
        "tag m.model shut/a",
        "train a.conll -o shut/a",
        "train a.conll -o m --external shut/a",
        "train a.conll -o m --system robust --vectors shut/a",
        "lodo s --systems crf --out shut/a",
    ],
)
def test_a_folder_that_may_not_be_entered(cli, monkeypatch, line):
    """The error is injected, since the superuser may enter any."""

    def guarded(function):
        def call(path, *arguments, **named):
            if "shut/" in str(path):
                raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))
            return function(path, *arguments, **named)

        return call

    monkeypatch.setattr(os, "stat", guarded(os.stat))
    monkeypatch.setattr(Path, "open", guarded(Path.open))
    result = cli(*line.split())
    assert result.exit_code == 1 and "shut/a" in result.stderr


@pytest.mark.parametrize(
    "error",
    [
        MemoryError(),
        OSError(errno.ENOMEM, "Cannot allocate memory"),
        RuntimeError("DefaultCPUAllocator: can't allocate memory: you tried to allocate 8 bytes"),
        ImportError("libtorch_cpu.so: failed to map segment from shared object"),
    ],
)
def test_running_out_of_memory(cli, monkeypatch, error):
    def load(*_arguments, **_named):
        raise error

    monkeypatch.setattr(blindner, "load", load)
    result = cli("tag", "m.model", "in.txt")
    assert result.exit_code == 1 and "not enough memory" in result.stderr


def test_a_fault_of_ours_keeps_its_traceback(cli, monkeypatch):
    monkeypatch.setattr(blindner, "load", lambda *_arguments, **_named: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        cli("tag", "m.model", "in.txt")


def test_closing_the_terminal_leaves_no_process_and_no_temporary_file(tmp_path):
    (temporary := tmp_path / "temporary").mkdir()
    command = start("lodo", "sample", "--systems", "crf", "--jobs", 2, temporary=temporary)
    wait_until(lambda: len(psutil.Process(command.pid).children()) > 2)
    children = psutil.Process(command.pid).children(recursive=True)
    for _ in range(2):
        os.killpg(command.pid, signal.SIGHUP)
    assert "Traceback" not in command.communicate()[1]
    assert command.returncode in (128 + signal.SIGHUP, -signal.SIGHUP)
    wait_until(lambda: all(map(is_gone, children)), 20)
    assert not list(temporary.iterdir())


@pytest.mark.parametrize("nohup", [False, True])
def test_a_hangup_removes_the_unfinished_output_unless_under_nohup(nohup):
    program = [sys.executable, "-c", "from blindner_cli.main import main; main()"]
    arguments = ["tag", "m.model", "--per-line", "-o", "new/found.jsonl"]
    line = [*(["nohup"] if nohup else []), *program, *arguments]
    with subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as command:
        wait_until(lambda: list(Path("new").glob(".*")))
        command.send_signal(signal.SIGHUP)
        if not nohup:
            command.wait()
    assert command.returncode == (0 if nohup else 128 + signal.SIGHUP)
    assert [file.name for file in Path("new").glob("*")] == (["found.jsonl"] if nohup else [])
