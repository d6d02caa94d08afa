PYTHON ?= python3
VENV ?= .venv
AGENT ?= shell
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)

.PHONY: demo test pi tools test-lowest wine lint crash bench reference screenshot lock

demo: $(VENV)/user
	@$(BIN)/python scripts/demo.py $(AGENT)

test: $(VENV)/developer $(if $(filter Windows_NT,$(OS)),,pi)
	$(BIN)/python -m pytest -n auto $(ARGS)

pi: $(VENV)/developer
	$(BIN)/python scripts/tools.py pi

tools: $(VENV)/developer
	$(BIN)/python scripts/tools.py all

# The tests that lean on a dependency, with the lowest version of each.
LOWEST_TESTS := tests/schedule/test_written.py tests/schedule/test_durations_and_zones.py tests/files/test_form.py \
	tests/execute/test_jsonline.py tests/agents/test_prices.py tests/timers/test_sweep.py tests/mcp/test_server.py \
	tests/notify/test_outbox.py tests/tui/test_pages.py \
	tests/cli/test_commands.py::test_the_shell_completes_job_names \
	tests/keys/test_masks.py::test_a_run_masks_the_secrets_of_its_env_file_and_no_other_word \
	tests/notify/test_services.py::test_a_timer_trusts_the_persons_certificates_and_no_others
test-lowest: $(VENV)/developer pi
	$(BIN)/uv venv -q --clear --python $(BIN)/python $(VENV)/lowest
	$(BIN)/uv pip install -q --python $(VENV)/lowest --resolution lowest-direct -e .
	$(BIN)/uv pip install -q --python $(VENV)/lowest hypothesis jeepney pytest pytest-timeout pytest-xdist
	$(VENV)/lowest/bin/python -m pytest -n auto $(or $(ARGS),$(LOWEST_TESTS))

wine: pi
	$(BIN)/python -m scripts.wine_smoke

lint: $(VENV)/developer
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	for platform in linux darwin win32; do $(BIN)/mypy --strict --platform $$platform || exit 1; done

crash: $(VENV)/developer
	SEQUENCES=3000 $(BIN)/python -m pytest -q tests/crash/test_sequences.py -k no_item
	$(BIN)/python -m tests.crash.storm --slots 10000 --events 10000 --kills 1000 $(ARGS)

bench: $(VENV)/developer
	$(BIN)/python -m bench $(if $(PI_TICK),--pi-tick $(PI_TICK)) $(ARGS)

reference: $(VENV)/user
	$(BIN)/python scripts/reference.py > docs/commands.md
	$(BIN)/python scripts/recipes.py > docs/recipes.md

screenshot: $(VENV)/developer
	$(BIN)/python -m scripts.screenshot

lock: $(VENV)/developer
	$(BIN)/uv pip compile -q --universal --python-version 3.15 --extra fleet --group dev \
		--no-header --no-annotate pyproject.toml -o requirements-dev.txt

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv $(VENV)

$(VENV)/user: $(VENV)/pyvenv.cfg pyproject.toml requirements-dev.txt
	$(BIN)/python -m pip install -q --disable-pip-version-check -c requirements-dev.txt -e .
	@touch $@

$(VENV)/developer: $(VENV)/pyvenv.cfg pyproject.toml requirements-dev.txt
	$(BIN)/python -m pip install -q --disable-pip-version-check -r requirements-dev.txt -e .
	@touch $@
