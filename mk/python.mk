# The Python package. `pip install` comes here through setup.py.
PYTHON ?= python3
PYTHON_INCLUDE = $(shell $(PYTHON) -c 'import sysconfig; print(sysconfig.get_path("include"))')
EXTENSION_FLAGS = -Iapi -isystem $(PYTHON_INCLUDE) -Wno-unused-parameter
EXTENSION_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard python/extension/*.c))
EXTENSION := _core.abi3.so

$(EXTENSION_OBJECTS): FILE_CFLAGS = $(EXTENSION_FLAGS)

$(BUILD)/$(EXTENSION): $(EXTENSION_OBJECTS) $(BUILD)/libdimc-internal.a python/extension/exports.map
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -shared -Wl,--version-script=$(filter %.map,$^) $(filter %.o %.a,$^) $(LIBS) -o $@

.PHONY: python wheel test-python
python: $(BUILD)/$(EXTENSION) ## build the Python package in place, for PYTHONPATH=python
	@install $< python/dimc/$(EXTENSION)

# The wheel carries the libraries that it links, with their licences. PYTHON_TOOLS may name a Python of your own that
# has the packages of tests/python/requirements.txt.
PYTHON_TOOLS_ENV := .venv/python-tools
PYTHON_TOOLS ?= $(PYTHON_TOOLS_ENV)/bin/python

$(PYTHON_TOOLS_ENV)/bin/python: tests/python/requirements.txt | $(BUILD)/has-python-packages
	$(PYTHON) -m venv --clear --copies $(PYTHON_TOOLS_ENV)
	$@ -m pip install --quiet -r $<
	@touch $@

wheel: $(PYTHON_TOOLS) $(BUILD)/dimc $(BUILD)/$(EXTENSION) ## make a self-contained wheel in build/wheel/
	@DIMC_BUILD=$(abspath $(BUILD)) packaging/make-wheel.sh $(abspath $(PYTHON_TOOLS)) $(abspath $(BUILD))/wheel

test-python: wheel $(SIMULATED_LIBRARIES) ## install that wheel and test it; PYTEST_FLAGS="-k session" picks tests
	@tests/python/run.sh $(abspath $(PYTHON_TOOLS)) $(abspath $(BUILD)) $(PYTEST_FLAGS)
