"""Run the real command in a process of its own, forked from one that has done the imports.

A fresh interpreter spends most of a short command on those, and the tests run hundreds.
"""

import multiprocessing
import os
import signal
import subprocess
import sys

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["tests.preloaded"])


class Forked:
    """As much of `subprocess.Popen` as the tests use. `streams` are three paths."""

    def __init__(self, arguments, folder, environment, streams):
        self._process = _CONTEXT.Process(
            target=_run, args=(arguments, folder, environment, streams)
        )
        self._process.start()
        self.args, self.pid = arguments, self._process.pid

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.wait()

    @property
    def returncode(self):
        return self._process.exitcode

    def poll(self):
        return self.returncode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.returncode is None:
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.returncode

    def send_signal(self, number):
        if self.returncode is None:
            os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def _run(arguments, folder, environment, streams):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.path[:0] = environment["PYTHONPATH"].split(os.pathsep)
    for number, (path, mode) in enumerate(zip(streams, "raa", strict=True)):
        with open(path, mode) as file:  # noqa: PTH123
            os.dup2(file.fileno(), number)
    sys.stdin, sys.argv = os.fdopen(0), ["footnote", *map(str, arguments)]
    from bot.cli import main
    from tests import shortcuts

    if "serve" not in arguments or not environment.get("INDEX_IN_A_CHILD"):
        shortcuts.open_the_index_in_this_process()
    main()
