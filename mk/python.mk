# The Python package. `pip install` comes here through setup.py.
PYTHON ?= python3
PYTHON_INCLUDE = $(shell $(PYTHON) -c 'import sysconfig; print(sysconfig.get_path("include"))')
EXTENSION_FLAGS = -Iapi -isystem $(PYTHON_INCLUDE) -Wno-unused-parameter
EXTENSION_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard python/extension/*.c))
EXTENSION := _core.abi3.so

$(EXTENSION_OBJECTS): FILE_CFLAGS = $(EXTENSION_FLAGS)

$(BUILD)/$(EXTENSION): $(EXTENSION_OBJECTS) $(BUILD)/libdimc-internal.a python/extension/exports.map
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -shared -Wl,--version-script=$(filter %.map,$^) $(filter %.o %.a,$^) $(LIBS) -o $@

.PHONY: python
python: $(BUILD)/$(EXTENSION) ## build the Python package in place, for PYTHONPATH=python
	@install $< python/dimc/$(EXTENSION)
