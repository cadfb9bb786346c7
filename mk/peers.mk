# Comparisons with other implementations, in Python environments that these targets make.
# PEERS_PYTHON=... uses one of your own instead; PYTEST_FLAGS="-k export" picks tests.
PEERS_QUICK_ENV := .venv/peers-quick
PEERS_FULL_ENV := .venv/peers-full
PEERS_PYTEST = PYTHONPATH=$(abspath python) DIMC=$(abspath $(BUILD)/dimc) $(or $(PEERS_PYTHON),$(1)/bin/python) -m pytest -q \
    -o cache_dir=$(abspath $(BUILD))/pytest-cache --basetemp=$(BUILD)/peers-tmp tests/peers $(PYTEST_FLAGS)

.PHONY: peers peers-quick
peers: $(BUILD)/dimc python $(if $(PEERS_PYTHON),,$(PEERS_FULL_ENV)/ready) ## compare with ONNX Runtime, PyTorch and Paddle
	$(call PEERS_PYTEST,$(PEERS_FULL_ENV))

peers-quick: $(BUILD)/dimc python $(if $(PEERS_PYTHON),,$(PEERS_QUICK_ENV)/ready) ## the short part of that, without PyTorch
	$(call PEERS_PYTEST,$(PEERS_QUICK_ENV)) --quick

$(PEERS_QUICK_ENV)/ready: tests/peers/requirements.txt
	python3 -m venv --clear $(@D)
	$(@D)/bin/python -m pip install --quiet -r $<
	@touch $@

# PyPI's build of PyTorch brings gigabytes of GPU libraries, so conda-forge's is taken where it can be.
MAKE_PYTORCH_ENV = rm -rf $(@D) && if command -v micromamba >/dev/null; then \
    micromamba create --quiet --yes --prefix $(abspath $(@D)) --channel conda-forge python=3.12 pip pytorch-cpu $(1); \
    else python3 -m venv $(@D); fi

$(PEERS_FULL_ENV)/ready: tests/peers/requirements-full.txt tests/peers/requirements.txt
	$(call MAKE_PYTORCH_ENV,'torchvision=*=*cpu*')
	$(@D)/bin/python -m pip install --quiet -r $<
	@touch $@

PYTORCH_ENV := .venv/pytorch

.PHONY: test-pytorch
test-pytorch: python $(if $(PEERS_PYTHON),,$(PYTORCH_ENV)/ready) ## the short tests of the back end for torch.compile
	PYTHONPATH=$(abspath python) $(or $(PEERS_PYTHON),$(PYTORCH_ENV)/bin/python) -m pytest -q \
	    -o cache_dir=$(abspath $(BUILD))/pytest-cache tests/python/test_pytorch.py $(PYTEST_FLAGS)

$(PYTORCH_ENV)/ready:
	$(call MAKE_PYTORCH_ENV,'pytorch=2.13')
	$(@D)/bin/python -m pip install --quiet 'torch==2.13.*' numpy pytest
	@touch $@

# The benchmarks add their packages to the full environment. OpenVINO's dependencies would add its telemetry.
$(BUILD)/bench/ready: bench/requirements.txt $(PEERS_FULL_ENV)/ready
	$(PEERS_FULL_ENV)/bin/python -m pip install --quiet -r $<
	$(PEERS_FULL_ENV)/bin/python -m pip install --quiet --no-deps openvino
	@mkdir -p $(@D) && touch $@

# PyPI's PyTorch, which is built for CUDA and takes 5 GB, on the simulated device.
SIMULATED_TORCH_ENV := .venv/pytorch-cuda
SIMULATED_TORCH_TESTS ?= tests/python/test_cuda.py tests/python/test_pytorch.py tests/peers/test_pytorch_networks.py

.PHONY: test-pytorch-simulated
test-pytorch-simulated: python $(SIMULATED_LIBRARIES) $(SIMULATED)/libsimulated_cudart.so \
        $(if $(PEERS_PYTHON),,$(SIMULATED_TORCH_ENV)/ready) ## torch.compile on CUDA tensors, without a GPU
	DIMC_SIMULATED=$(abspath $(SIMULATED)) DIMC_CACHE=$(abspath $(SIMULATED))/kernels DIMC_TEST_DEVICE=cuda \
	    PYTHONPATH=python:tests/python $(or $(PEERS_PYTHON),$(SIMULATED_TORCH_ENV)/bin/python) -m pytest -q -p simulated_torch \
	    -o cache_dir=$(abspath $(BUILD))/pytest-cache $(SIMULATED_TORCH_TESTS) $(PYTEST_FLAGS)

$(SIMULATED_TORCH_ENV)/ready:
	python3 -m venv --clear $(@D)
	$(@D)/bin/python -m pip install --quiet 'torch==2.13.*' numpy pytest transformers expecttest hypothesis
	@touch $@
