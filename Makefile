# make run [VIDEO=movie.mp4]   find the poses in a film, or in a sample clip
# make test                    run the tests
# make lint                    run ruff, mypy and the check of the layers
# make bench DATA=DIR FILM720=FILE [MOVENET=FILE] [FACE_MODELS=DIR]
#                              measure all of docs/figures.md anew, in about 90 minutes

PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PEER := $(if $(value MOVENET),--movenet "$$MOVENET")
FACES := $(if $(value FACE_MODELS),--models "$$FACE_MODELS")

# A film's name reaches the shell as a variable, so that no character in it means anything.
export FILM := $(or $(value VIDEO),demo.mp4)
unexport VIDEO
MAKEOVERRIDES :=

.PHONY: run test lint bench

run: $(VENV)/.run $(if $(value VIDEO),,demo.mp4)
	$(BIN)/flicker run -- "$$FILM"

test: $(VENV)/.test
	$(BIN)/python -m pytest -n auto --maxprocesses 4 --dist worksteal

lint: $(VENV)/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.test
	$(foreach name,DATA FILM720,$(if $(value $(name)),,$(error name $(name)=...)))
	$(BIN)/python -m pip install --quiet -c constraints.txt -e ".[bench]"
	$(BIN)/python -m benchmarks.accuracy "$$DATA" $(PEER)
	$(BIN)/python -m benchmarks.whole_body "$$DATA"
	$(BIN)/python -m benchmarks.whole_body "$$DATA"
	$(BIN)/python -m benchmarks.cast "$$DATA" $(PEER)
	$(BIN)/python -m benchmarks.finding "$$DATA" $(PEER)
	$(BIN)/python -m benchmarks.speed "$$DATA/flic"
	$(BIN)/python -m benchmarks.films "$$FILM720" --mediapipe .venv-mediapipe $(PEER)
	$(BIN)/python -m benchmarks.scaling "$$FILM720"
	$(BIN)/python -m benchmarks.memory
	$(BIN)/python -m benchmarks.commands
	$(BIN)/python -m benchmarks.conditions "$$DATA/flic"
	$(BIN)/flicker run "$$DATA/jhmdb" -o build/results/jhmdb --overwrite
	$(BIN)/flicker run "$$DATA/films/talk-shows" -o build/results/films/talk-shows --overwrite
	$(BIN)/python -m benchmarks.gestures check build/results
	$(BIN)/python -m benchmarks.gestures like build/results
	$(BIN)/python -m benchmarks.movements phases "$$DATA/gesture-phases"
	$(BIN)/python -m benchmarks.search
	$(BIN)/python -m benchmarks.people accuracy "$$DATA" $(FACES)
	$(if $(FACES),$(BIN)/python -m benchmarks.people crops "$$DATA" "$$FACE_MODELS")
	$(BIN)/python -m benchmarks.people speed "$$FILM720" $(FACES)
	$(BIN)/python -m benchmarks.people scale
	$(BIN)/python -m benchmarks.keeping "$$DATA/jhmdb"
	$(BIN)/python -m benchmarks.armlets "$$DATA/flic" "$$DATA/coco"
	$(BIN)/python -m benchmarks.studies "$$DATA/flic"

demo.mp4: | $(VENV)/.run
	$(BIN)/python -m flicker.video.sample $@

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.run: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet -e .
	touch $@

$(VENV)/.test: pyproject.toml constraints.txt $(wildcard plugins/*/pyproject.toml) | $(BIN)/python
	$(BIN)/python -m pip install --quiet -c constraints.txt -e ".[test,lint]" \
		-e plugins/flicker-boxes -e plugins/flicker-detr -e plugins/flicker-faces
	touch $@ $(VENV)/.run
