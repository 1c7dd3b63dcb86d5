"""Throwaway PostgreSQL and Redis servers on loopback, with their default durability."""

import itertools
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import psycopg
import redis

from tests.support.processes import Background, find_program, free_port, is_listening, unprivileged


class _Server:
    def __init__(self):
        # Not under pytest's own folder, which the unprivileged user cannot enter.
        self.folder = Path(tempfile.mkdtemp(prefix="reach-test-"))
        self.port = free_port()
        self.running = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exception):
        self.stop()
        shutil.rmtree(self.folder)

    def _run(self, *command):
        self.running = Background(command, self.folder / "log", **unprivileged(self.folder))
        return self.running


class Postgres(_Server):
    def __init__(self):
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
        self._programs = Path(find_program("initdb", "postgresql", debian)).resolve().parent
        super().__init__()
        self._numbers = itertools.count()
        command = [self._programs / "initdb", "-D", "data", "-U", "reach", "-A", "trust", "-E", "UTF8", "--no-locale"]
        subprocess.run([*command, "--no-sync"], check=True, capture_output=True, **unprivileged(self.folder))

    def start(self):
        options = ["-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        self._run(self._programs / "postgres", *options).wait_until(self._accepts)

    def stop(self):
        """As a crash would: with no checkpoint, and no goodbye to clients."""
        self.running.stop(signal.SIGQUIT)

    def new_database(self):
        name = f"reach_{next(self._numbers)}"
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self._url(name)

    def dump(self, url):
        return subprocess.run([self._programs / "pg_dump", url], check=True, capture_output=True).stdout

    def _url(self, name):
        return f"postgresql://reach@127.0.0.1:{self.port}/{name}"

    def _accepts(self):
        try:
            psycopg.connect(self._url("postgres")).close()
        except psycopg.OperationalError:
            return False
        return True


class Redis(_Server):
    def __init__(self):
        self._program = find_program("redis-server", "redis-server")
        super().__init__()
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def start(self):
        options = ["--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self._run(self._program, *options).wait_until(lambda: is_listening(self.port))

    def stop(self):
        self.running.kill()

    def client(self):
        return redis.Redis.from_url(self.url)
