"""The product as a newcomer gets it: installed in a clean environment, away from the checkout."""

import json
import re
import signal
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from tests.support.processes import Background, find_program, free_port
from tests.support.site import Agent, Site, clean_environment

CHECKOUT = Path(__file__).parent.parent


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def built_wheel(folder):
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, CHECKOUT)
    return next(folder.glob("agent_reach_gateway-*.whl"))


def git_url(folder):
    find_program("git", "git")
    if not (CHECKOUT / ".git").exists():
        pytest.skip("This copy of the source is not a git checkout.")
    return f"git+{CHECKOUT.as_uri()}"


@pytest.mark.parametrize("source", [built_wheel, git_url])
def test_an_installed_copy_runs_the_demo(tmp_path, source):
    find_program("curl", "curl")
    run(sys.executable, "-m", "venv", tmp_path / "env")
    pins = ["--constraint", CHECKOUT / "requirements.txt"]
    run(tmp_path / "env/bin/pip", "install", "--no-compile", *pins, source(tmp_path), cwd=tmp_path)
    # The demo must ignore a real installation's settings.
    environment = clean_environment() | {"REACH_DATABASE_URL": f"postgresql://127.0.0.1:{free_port()}/real"}
    port = free_port()
    demo = Background(
        [tmp_path / "env/bin/reach", "demo", "--port", str(port)], tmp_path / "log", env=environment, cwd=tmp_path
    )
    try:
        printed = demo.wait_until(lambda: "audit verify" in demo.output).output
        url = f"http://127.0.0.1:{port}"

        def line(pattern):
            return re.search(pattern, printed, re.MULTILINE)[1]

        first_call = json.loads(run("sh", "-c", line("^(curl .*)")))
        assert first_call["data"]["result"]["state"] == "shipped"

        model, host = Agent(url, line(r"^Agent key +(\S+)")), Agent(url, line(r"^Confirming key +(\S+)"))
        assert model.call("order_query", {"order_id": "E404"}).code == "DATA_NOT_FOUND"
        refunds = [
            host.follow_up("confirm", model.call("refund", {"order_id": "E1003", "amount": 19.99})) for _ in "12"
        ]
        assert '"refund_no":9100000000000000001,"amount":19.99' in refunds[0].text
        assert refunds[1].code == "UPSTREAM_REJECTED"

        with httpx.Client(base_url=url, follow_redirects=True) as browser:
            browser.get("/admin/")
            login = {"username": "auditor", "password": line(r"^  auditor +(\S+)")}
            browser.post("/admin/login/", data=login | {"csrfmiddlewaretoken": browser.cookies["reach_csrf"]})
            trail = browser.get("/admin/audit/record/?user=u_support").text
            assert "order_query" in trail
            assert {browser.get(asset).status_code for asset in re.findall(r'"(/static/[^"]+)"', trail)} == {200}

        assert "The trail is whole" in run("sh", "-c", line("^(REACH_HOME=.*)"), env=clean_environment(), cwd=tmp_path)
        assert demo.stop(signal.SIGINT) == 0
        assert demo.output == printed
        assert {path.name for path in tmp_path.iterdir() if path.suffix != ".whl"} == {"env", "log"}
        assert not Path(line(r"^REACH_HOME=(\S+)")).exists()
    finally:
        demo.kill()


def test_the_demo_keeps_out_of_a_real_installation(tmp_path):
    site = Site(tmp_path)
    site.reach("init")

    assert "holds a real installation" in site.reach("demo", check=False).stderr
    assert "helpdesk" not in site.reach("export").stdout


def test_manage_py_is_the_same_command(tmp_path):
    site = Site(tmp_path)

    assert run(sys.executable, CHECKOUT / "manage.py", "export", env=site.environment) == site.reach("export").stdout


def test_the_benchmark_runs():
    for program, package in (("wrk", "wrk"), ("redis-server", "redis-server"), ("psql", "postgresql")):
        find_program(program, package)

    printed = run(sys.executable, "-m", "benchmarks.calls", "--seconds", "1", cwd=CHECKOUT)

    assert (printed.count("through Celery"), "The trail is whole" in printed) == (2, True)
