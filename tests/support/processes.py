"""Finding programs, and running them in the background for as long as a test needs them."""

import os
import pwd
import shutil
import signal
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path


class MissingProgram(Exception):
    pass


def find_program(name, package, also_in=()):
    path = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *map(str, also_in)]))
    if path is None:
        raise MissingProgram(f"{name} is not installed. On Debian: apt-get install {package}")
    return path


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def eventually(check, seconds=30):
    """Returns the first result of `check` that is true. The limit is generous: it is not a speed test."""
    give_up_at = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < give_up_at, f"still not so after {seconds} s"
        time.sleep(0.05)
    return result


def is_listening(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port), timeout=1):
        return True
    return False


def unprivileged(folder):
    """Arguments for subprocess that drop root, which PostgreSQL refuses. The folder becomes that user's."""
    if os.geteuid() != 0:
        return {"cwd": folder}
    nobody = pwd.getpwnam("nobody")
    os.chown(folder, nobody.pw_uid, nobody.pw_gid)
    return {"cwd": folder, "user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


class Background:
    """A process in a group of its own, so that a signal reaches its children and nothing else."""

    def __init__(self, command, log, **options):
        self.log = Path(log)
        with self.log.open("ab") as output:
            self.process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True, **options
            )

    @property
    def output(self):
        return self.log.read_text(errors="replace")

    def wait_until(self, check):
        def is_ready():
            assert self.process.poll() is None, f"it exited:\n{self.output}"
            return check()

        eventually(is_ready, 90)
        return self

    def signal_group(self, number):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, number)

    def kill(self):
        if self.process.returncode is None:
            self.signal_group(signal.SIGKILL)
            self.process.wait()

    def stop(self, number=signal.SIGTERM):
        self.process.send_signal(number)
        return self.process.wait(60)
