PYTHON ?= python3

.PHONY: demo test lint bench

demo: .venv-demo/ready
	.venv-demo/bin/reach demo $(ARGS)

test: .venv/ready
	.venv/bin/pytest $(ARGS)

lint: .venv/ready
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

bench: .venv/ready
	.venv/bin/python -m benchmarks.calls $(ARGS)

.venv-demo/ready: requirements.txt pyproject.toml
	$(install)

.venv/ready: requirements-dev.txt pyproject.toml
	$(install)

define install
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check --requirement $<
	$(@D)/bin/pip install --quiet --disable-pip-version-check --no-deps --editable .
	touch $@
endef
