"""Calls/s, latency and CPU per call in both lanes, on PostgreSQL and Redis, beside the upstream alone.

Run it with `make bench`. Every reply is checked, and so is the trail afterwards.
"""

import argparse
import json
import os
import platform
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

from benchmarks.upstream import ORDER
from tests.support import catalogue
from tests.support.processes import Background, MissingProgram, find_program, free_port, is_listening
from tests.support.servers import Postgres, Redis
from tests.support.site import Site

EXPECTED = json.dumps(ORDER, separators=(",", ":"))
CASES = {
    "quick read, in process": ("order_query", {"order_id": "E1001"}),
    "write, through Celery": ("refund", {"amount": 19.99}),
}
COLUMNS = "{:<24}{:>6}{:>9}{:>9}{:>9}{:>11}{:>13}  {}"


def load(url, connections, seconds, key="", body=""):
    script = Path(__file__).with_name("check.lua")
    command = [find_program("wrk", "wrk"), "-t1", f"-c{connections}", f"-d{seconds}s", "--timeout", "30s", "-s", script]
    command += ["-H", f"Authorization: Bearer {key}", "-H", "Content-Type: application/json", url, "--", body, EXPECTED]
    result = json.loads(subprocess.run(command, check=True, capture_output=True).stdout.splitlines()[-1])
    if result["failed"] or not result["calls"]:
        sys.exit(f"{result['failed']} of {result['calls']} replies from {url} were wrong.")
    return result


def cpu_seconds(backgrounds):
    """Of each process and its children, those that have exited included."""
    total = 0
    for background in backgrounds:
        parent = psutil.Process(background.process.pid)
        for process in (parent, *parent.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                total += sum(process.cpu_times()[:4])
    return total


def start_upstream(folder):
    port = free_port()
    command = [sys.executable, "-m", "granian", "--interface", "asginl", "--port", str(port), "benchmarks.upstream:app"]
    return Background(command, Path(folder, "upstream.log")).wait_until(lambda: is_listening(port)), port


def report(name, connections, result, direct=None, cpu_ms=None):
    figures = (f"{result['calls'] / result['seconds']:.0f}", f"{result['p50']:.2f}", f"{result['p99']:.2f}")
    added = f"{result['p50'] - direct['p50']:.2f}" if direct and connections == 1 else ""
    total = f"{sum(cpu_ms.values()):.2f}" if cpu_ms else ""
    parts = " + ".join(f"{part} {ms:.2f}" for part, ms in (cpu_ms or {}).items())
    print(COLUMNS.format(name, connections, *figures, added, total, parts).rstrip(), flush=True)


def run(seconds, workers):
    find_program("wrk", "wrk")
    with ExitStack() as running:
        folder = running.enter_context(tempfile.TemporaryDirectory())
        postgres, redis = running.enter_context(Postgres()), running.enter_context(Redis())
        upstream, port = start_upstream(folder)
        running.callback(upstream.kill)
        site = running.enter_context(Site.in_production(folder, postgres, redis))
        site.apply(catalogue.shop(f"http://127.0.0.1:{port}"))
        key = site.new_key("helpdesk")
        beat = site.start("beat")
        site.start_worker()
        url = site.serve("--plane", "runtime", "--workers", str(workers)) + "/api/v1/invoke"
        parts = {
            "runtime": [site.server],
            "worker": [site.worker, beat],
            "PostgreSQL": [postgres.running],
            "Redis": [redis.running],
        }

        print(f"Python {platform.python_version()}, {os.cpu_count()} cores, {workers} runtimes, {seconds} s a row")
        print(COLUMNS.format("", "conns", "calls/s", "p50 ms", "p99 ms", "added ms", "CPU ms/call", "").rstrip())
        direct, answered = {}, 0
        for connections in (1, 32):
            direct[connections] = load(f"http://127.0.0.1:{port}/api/orders/E1001", connections, seconds)
            report("upstream, directly", connections, direct[connections])
        for name, (action, params) in CASES.items():
            body = json.dumps({"header": {"user_id": "u_support"}, "intent": {"action": action, "params": params}})
            answered += load(url, 32, 2, key, body)["calls"]
            for connections in (1, 32):
                before = {part: cpu_seconds(processes) for part, processes in parts.items()}
                result = load(url, connections, seconds, key, body)
                cpu_ms = {part: (cpu_seconds(parts[part]) - before[part]) * 1000 / result["calls"] for part in parts}
                report(name, connections, result, direct[connections], cpu_ms)
                answered += result["calls"]

        recorded = site.sql("SELECT count(*) FROM audit_record WHERE kind = 'outcome' AND status = 'ok'")[0]["count"]
        if recorded < answered:
            sys.exit(f"{answered} calls were answered, but only {recorded} have an outcome record.")
        print(site.reach("audit", "verify").stdout.splitlines()[0])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=10, help="For each row.")
    parser.add_argument("--workers", type=int, default=2, help="Runtime processes.")
    try:
        run(**vars(parser.parse_args()))
    except MissingProgram as missing:
        sys.exit(str(missing))


if __name__ == "__main__":
    main()
