"""An installation of Agent-Reach, driven from outside as an operator and an agent would drive it."""

import itertools
import json
import os
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from decimal import Decimal
from pathlib import Path

import httpx
import psycopg
from psycopg.rows import dict_row

from tests.support.processes import Background, free_port, is_listening

REACH = str(Path(sys.executable).with_name("reach"))
# The promise: a change holds everywhere within a second.
SECONDS_TO_SPREAD = 1.0


def clean_environment():
    return {name: value for name, value in os.environ.items() if not name.startswith(("REACH_", "DJANGO_"))}


class Site:
    def __init__(self, folder, **variables):
        self.folder = Path(folder)
        self.home = self.folder / "home"
        self.environment = clean_environment() | {"REACH_HOME": str(self.home)} | variables
        self.database_url = variables.get("REACH_DATABASE_URL")
        self.processes = []
        self.url = self.server = self.worker = self.beat = None
        self._numbers = itertools.count()

    @classmethod
    def in_production(cls, folder, postgres, redis, **variables):
        site = cls(folder, REACH_DATABASE_URL=postgres.new_database(), REACH_REDIS_URL=redis.url, **variables)
        site.reach("init")
        return site

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for process in self.processes:
            process.kill()

    def reach(self, *arguments, check=True, **variables):
        done = subprocess.run(
            [REACH, *map(str, arguments)], env=self.environment | variables, capture_output=True, text=True, timeout=120
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert not check or done.returncode == 0, done.stderr
        return done

    def apply(self, catalogue, *options, **variables):
        path = self.folder / "catalogue.json"
        path.write_text(json.dumps(catalogue))
        done = self.reach("apply", path, *options, **variables)
        if self.server:
            time.sleep(SECONDS_TO_SPREAD)
        return done

    def new_key(self, agent, *options):
        key = self.reach("key", "create", agent, *options).stdout.removesuffix("\n")
        if self.server:
            time.sleep(SECONDS_TO_SPREAD)
        return key

    def start(self, *arguments, **variables):
        log = self.folder / f"{arguments[0]}-{next(self._numbers)}.log"
        self.processes.append(Background([REACH, *arguments], log, env=self.environment | variables))
        return self.processes[-1]

    def serve(self, *options, **variables):
        port = free_port()
        self.server = self.start("serve", "--port", str(port), *options, **variables)
        self.server.wait_until(lambda: is_listening(port))
        self.url = f"http://127.0.0.1:{port}"
        return self.url

    def start_worker(self, *options):
        worker = self.worker = self.start("worker", *options)
        return worker.wait_until(lambda: "Worker started" in worker.output)

    def start_everything(self):
        if self.database_url:
            self.beat = self.start("beat")
            self.start_worker()
        self.serve()
        return self

    @property
    def logs(self):
        return "".join(process.output for process in self.processes)

    def sql(self, statement, *values, trail=False):
        """For looking behind the product's back, and for tampering."""
        url = (trail and self.environment.get("REACH_AUDIT_DATABASE_URL")) or self.database_url
        if url:
            with psycopg.connect(url, row_factory=dict_row) as connection:
                cursor = connection.execute(statement, values)
                return cursor.fetchall() if cursor.description else []
        with closing(sqlite3.connect(self.home / "reach.sqlite3", timeout=30)) as connection, connection:
            connection.row_factory = sqlite3.Row
            return [dict(row) for row in connection.execute(statement.replace("%s", "?"), values)]

    def records(self, answer):
        """The trail of one answer. Straight from the database, since `reach audit export` takes a second."""
        rows = self.sql("SELECT * FROM audit_record WHERE trace_id = %s ORDER BY at", answer["trace_id"], trail=True)
        return [row | json.loads(row["payload"], parse_float=Decimal) for row in rows]

    def kinds(self, answer):
        return [record["kind"] for record in self.records(answer)]

    def export(self, *options, **variables):
        lines = self.reach("audit", "export", *options, **variables).stdout.split("\n")[:-1]
        return [json.loads(line, parse_float=Decimal) for line in lines]


class Answer(dict):
    def __init__(self, response):
        super().__init__(json.loads(response.content, parse_float=Decimal))
        self.http, self.text, self.headers = response.status_code, response.text, response.headers
        self.code = self["error"] and self["error"]["code"]


class Agent:
    def __init__(self, url, key, user="u_support"):
        self.url, self.key, self.user = url, key, user
        self.client = httpx.Client(base_url=url, timeout=90, trust_env=False, verify=False)

    def send(self, method, path, headers=(), **options):
        headers = {"Authorization": f"Bearer {self.key}", **dict(headers)}
        return Answer(self.client.request(method, f"/api/v1/{path}", headers=headers, **options))

    def post(self, content, headers=()):
        return self.send("POST", "invoke", headers, content=content)

    def call(self, skill, params=None, *, user=None, headers=(), header=(), context=None, **intent):
        envelope = {
            "header": {"user_id": user or self.user, **dict(header)},
            "intent": {"action": skill, "params": params or {}, **intent},
            "context": context,
        }
        return self.post(json.dumps(envelope), headers)

    def call_raw(self, skill, params):
        """With the params as JSON text, for what Python's own encoder would not write."""
        return self.post(f'{{"header":{{"user_id":"{self.user}"}},"intent":{{"action":"{skill}","params":{params}}}}}')

    def fetch(self, answer, user=None):
        return self.send("GET", f"invocations/{answer['invocation_id']}", {"X-Reach-User": user or self.user})

    def follow_up(self, action, answer):
        return self.send("POST", f"invocations/{answer['invocation_id']}/{action}", {"X-Reach-User": self.user})

    def final(self, answer):
        """The answer, or None while the call is unfinished or the gateway cannot say."""
        fetched = self.fetch(answer)
        return fetched if fetched["invocation_id"] and fetched["status"] in ("ok", "error") else None
