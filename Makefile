# Each target sets up what it needs from uv.lock, so Python and make are enough.
PYTHON ?= python3
UV := $(or $(shell command -v uv),.tools/bin/uv)
SYNC := $(UV) sync --frozen --inexact --quiet

.PHONY: run test lint bench oracle

run: | $(UV)
	$(SYNC) --no-dev --extra postgres --extra cluster
	exec .venv/bin/fitline $(ARGS)

test: | $(UV)
	$(SYNC)
	.venv/bin/pytest --numprocesses=auto --maxprocesses=4 --dist=worksteal $(ARGS)

# Needs npm. The workbench's types come from the service's OpenAPI document.
lint: | $(UV)
	$(SYNC)
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	.venv/bin/lint-imports
	mkdir -p tests/client/build
	FITLINE_DATABASE_URL=memory .venv/bin/python -c \
		'import app.main, json; print(json.dumps(app.main.create_app().openapi()))' >tests/client/build/openapi.json
	cd tests/client && npm ci --silent && npm run --silent lint

# Needs Linux, wrk, curl, and R with plumber, data.table, readxl, and the packages that docs/performance.md names.
bench: | $(UV)
	$(SYNC) --group bench
	UV_PROJECT_ENVIRONMENT=.tools/shipped $(SYNC) --no-dev --extra postgres --extra cluster
	.venv/bin/python -m benchmarks.speed
	.venv/bin/python -m benchmarks.mixed
	.venv/bin/python -m benchmarks.kinds
	.venv/bin/python -m benchmarks.corners
	.venv/bin/python -m benchmarks.parts
	.venv/bin/python -m benchmarks.overload
	.venv/bin/python -m benchmarks.limits

# Needs R, with the packages that each script names at its top.
oracle:
	for script in tests/oracle/*.R; do Rscript $$script || exit; done

.tools/bin/uv:
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet uv==0.14.0
