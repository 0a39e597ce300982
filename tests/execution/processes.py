"""Real commands in processes of their own, for tests that interrupt them."""

import os
import subprocess
import sys
import time

import psutil

from tests.resources import TINY_FLAGS


def start(*arguments, temporary=None):
    program = "from blindner_cli.main import main\nmain()"
    return subprocess.Popen(
        [sys.executable, "-c", program, *map(str, arguments), *TINY_FLAGS],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | ({"TMPDIR": str(temporary)} if temporary else {}),
        start_new_session=True,
    )


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
