# Uses the active QIIME 2 environment if there is one, and otherwise builds .venv.
ACTIVE := $(shell python3 -c 'import importlib.util as u, sys; print(sys.prefix if sys.prefix != "/usr" and u.find_spec("qiime2") else "")' 2>/dev/null)
ENV := $(or $(ACTIVE),$(CURDIR)/.venv)
READY := $(if $(ACTIVE),active-env,.venv/ready)

# Framework versions would share an artifact cache, so each gets its own scratch folders.
# Without byte code, every `qiime` call takes half a minute.
within = mkdir -p "$(1)/tmp" && env -u PYTHONDONTWRITEBYTECODE PATH="$(1)/bin:$$PATH" \
	TMPDIR="$(1)/tmp" XDG_CONFIG_HOME="$(1)/config"
RUN := $(if $(ACTIVE),env,$(call within,$(ENV)))
ONE_THREAD := OPENBLAS_NUM_THREADS=1
PYTEST := $(ONE_THREAD) python -m pytest -q -n 2

REPLICATES ?= 2000

.PHONY: env active-env demo lint test test-current test-oldest test-wheel validate benchmark

env: $(READY)

active-env:
	@python3 -c 'import q2_glmm_mirkat, hypothesis, mypy, playwright, ruff, xdist' 2>/dev/null && \
	python3 -m pip show -q q2-glmm-mirkat 2>/dev/null || { \
		echo "Installing this package and its test tools into $(ACTIVE) with pip."; \
		python3 -m pip install --editable '.[test]' && qiime dev refresh-cache; }

.venv/ready: pyproject.toml tools/debian-env.sh tools/env-common.sh
	env -u PYTHONDONTWRITEBYTECODE tools/debian-env.sh .venv
	touch $@

.venv-current/ready: pyproject.toml .python-version $(wildcard tools/current-*) tools/env-common.sh tools/qiime2_on_rachis.py
	env -u PYTHONDONTWRITEBYTECODE tools/current-env.sh .venv-current
	touch $@

.venv-oldest/ready: pyproject.toml $(wildcard tools/oldest-*) tools/env-common.sh
	env -u PYTHONDONTWRITEBYTECODE tools/oldest-env.sh .venv-oldest
	touch $@

demo: env
	@$(RUN) tools/demo.sh demo

lint: env
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy

# The command line remembers the actions that it saw when the plugin was installed.
test: lint
	$(RUN) qiime dev refresh-cache
	$(RUN) $(PYTEST)

test-current test-oldest: test-%: .venv-%/ready
	$(call within,$(CURDIR)/.venv-$*) mypy --cache-dir .venv-$*/mypy
	$(call within,$(CURDIR)/.venv-$*) qiime dev refresh-cache
	$(call within,$(CURDIR)/.venv-$*) $(PYTEST)

test-wheel: env
	$(RUN) tools/check-install.sh

validate: env
	$(RUN) $(ONE_THREAD) python -m validation --replicates $(REPLICATES) $(if $(STUDIES),--studies "$(STUDIES)") $(if $(RSCRIPT),--rscript "$(RSCRIPT)")

benchmark: env
	$(RUN) python -m benchmarks $(if $(STUDIES),--studies "$(STUDIES)") $(if $(RSCRIPT),--rscript "$(RSCRIPT)")
