# Each target installs what it needs on first use; see scripts/with-qgis.
WITH_QGIS = scripts/with-qgis
TESTS ?=
JOBS ?=
REPEATS ?= 1
DIST ?= dist

.PHONY: demo test lint bench zip

demo:
	@$(WITH_QGIS) scripts/demo build/demo

test:
	$(WITH_QGIS) python -m pytest -q -n auto --maxprocesses 4 $(TESTS)

lint:
	$(WITH_QGIS) scripts/lint

bench:
	scripts/install-peers
	$(WITH_QGIS) python benchmarks/speed.py --repeats $(REPEATS) $(JOBS)

zip:
	mkdir -p $(DIST)
	git archive --prefix=scorpan/ -o $(DIST)/scorpan.zip HEAD
	@echo "$(DIST)/scorpan.zip holds the last commit."
