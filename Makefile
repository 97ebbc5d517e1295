# From labelled photos or recordings to an int8 model on an STM32. `make help` tells how.
# Works with GNU make 3.81.

.DEFAULT_GOAL := all
.SUFFIXES:
# A run has one lock and a stage uses every core, so -j has nothing to add.
.NOTPARALLEL:

# ---- Options: taken from the command line only, and as plain text ----

OPTIONS := CONFIG DATA BOARD TASK RUN SET MODELS PYTHON
unexport $(OPTIONS)
MAKEOVERRIDES :=

define newline


endef
given   = $(filter command,$(origin $1))
option  = $(if $(call given,$1),$(value $1))
quote   = '$(subst $(newline), ,$(subst ','\'',$1))'
flag    = $(if $(call option,$2),--$1=$(call quote,$(call option,$2)))

unknown := $(strip $(foreach name,$(filter-out $(OPTIONS),$(.VARIABLES)),$(if $(call given,$(name)),$(name))))
ifeq ($(MAKELEVEL)$(if $(unknown),!),0!)
$(error There is no option $(unknown). The options are $(OPTIONS))
endif

# A target's name cannot hold a space, a colon and the like. Such a RUN is reached through a link.
run  := $(or $(call option,RUN),runs/default)
link := $(shell printf %s $(call quote,$(run)) | LC_ALL=C grep -E '^-|[^A-Za-z0-9_./-]' | cksum \
                | awk '$$2 { print ".venv/runs/" $$1 }')
R    := $(or $(link),$(run))

# The stamp's name changes with the requirements and the checkout's place, not with their dates.
VENV := .venv/installed-$(firstword $(shell pwd -P | cat - pyproject.toml constraints.txt | cksum))
PY   := .venv/bin/python
STEP := $(PY) -m pipeline.commands.make_steps --run=$(call quote,$(run)) --make=$$PPID
# The first process that loads TensorFlow goes on to the goals, and leaves this make's id.
DONE := grep -qsx $$PPID $(R)/.tinykiln/finished

# ---- The stage graph ----

STAGES := data teach augment train quantize export-tflite export-onnx export-c firmware emulate evaluate report

$(R)/teach/stage.json:         $(R)/data/stage.json
$(R)/augment/stage.json:       $(R)/teach/stage.json
$(R)/train/stage.json:         $(R)/augment/stage.json
$(R)/quantize/stage.json:      $(R)/train/stage.json
$(R)/export-tflite/stage.json: $(R)/quantize/stage.json
$(R)/export-onnx/stage.json:   $(R)/export-tflite/stage.json
$(R)/export-c/stage.json:      $(R)/export-tflite/stage.json
$(R)/firmware/stage.json:      $(R)/export-c/stage.json
$(R)/emulate/stage.json:       $(R)/firmware/stage.json
$(R)/evaluate/stage.json:      $(R)/export-onnx/stage.json $(R)/firmware/stage.json
$(R)/report/stage.json:        $(R)/evaluate/stage.json

all: report

$(STAGES): %: $(R)/%/stage.json
	@$(DONE) || $(STEP) finish $@

# Each stage also depends on its fingerprint file, which `prepare` rewrites only if the stage is stale.
$(STAGES:%=$(R)/%/stage.json): $(R)/%/stage.json: $(R)/.tinykiln/fingerprints/%
	@$(DONE) || $(STEP) stage $* $(goals)

$(STAGES:%=$(R)/.tinykiln/fingerprints/%): prepare
	@:

goals := $(filter $(STAGES),$(patsubst all,report,$(or $(MAKECMDGOALS),all)))

prepare: $(VENV)
	@$(STEP) prepare $(goals) $(if $(link),--link=$(link)) \
	    $(call flag,config,CONFIG) $(call flag,data,DATA) $(call flag,board,BOARD) \
	    $(call flag,task,TASK) $(call flag,set,SET)

# A stage publishes whole or not at all, so Ctrl-C leaves make nothing to delete.
.PRECIOUS: $(STAGES:%=$(R)/%/stage.json) $(STAGES:%=$(R)/.tinykiln/fingerprints/%)

# ---- Everything else ----

.PHONY: all $(STAGES) prepare help test lint bench-inference bench-training

help: $(VENV)
	@$(STEP) help

test: $(VENV)
	$(PY) -m pytest -n 2 --dist loadfile

lint: $(VENV)
	$(PY) -m ruff check .
	$(PY) -m ruff format --check .
	$(PY) -m mypy
	.venv/bin/lint-imports --no-cache

bench-inference: $(VENV)
	@$(PY) -m benchmarks.inference $(if $(call option,MODELS),$(call quote,$(call option,MODELS)))

bench-training: $(VENV)
	@$(PY) -m benchmarks.training $(if $(call option,DATA),$(call quote,$(call option,DATA)))

pythons := $(if $(call option,PYTHON),$(call quote,$(call option,PYTHON)),python3.11 python3.12 python3.13 python3.14 python3)

$(VENV):
	@for python in $(pythons); do \
	    "$$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null \
	        && exec "$$python" scripts/install.py $@; \
	done; \
	echo 'tinykiln needs Python 3.11 to 3.14. Install it, or name it: make PYTHON=/path/to/python' >&2; exit 2
