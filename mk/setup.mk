# Installs the packages that are missing, and names them before a build would fail without them.
.PHONY: setup setup-python demo

setup: ## install the Debian packages that the build and the tests need
	@tools/packages.sh install build test

setup-python: setup ## also those that `pip install .` and `make wheel` need
	@tools/packages.sh install python

# `make setup test` must finish the setup first, also under -j.
AFTER_SETUP := $(filter setup setup-python,$(MAKECMDGOALS))

SETUP_build := make setup
SETUP_test := make setup
SETUP_python := make setup-python

$(BUILD)/has-%-packages: tools/packages.sh | $(AFTER_SETUP)
	@missing=$$(tools/packages.sh missing $*); if [ -n "$$missing" ]; then \
	    echo "error: these packages are missing: $$missing" >&2; \
	    echo "help: '$(or $(SETUP_$*),tools/packages.sh install $*)' installs them" >&2; exit 1; fi
	@mkdir -p $(@D) && touch $@
.PRECIOUS: $(BUILD)/has-%-packages

# It builds the libraries too, so that a later `sudo make install` leaves no file of root's here.
demo: all ## show shapes, constraints, decomposition and results on an example
	@DIMC=$(BUILD)/dimc examples/demo.sh
