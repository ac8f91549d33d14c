# Sets up the toolchain in .conda/ and drives CMake. Needs micromamba, mamba or conda, but neither root nor a GPU.

BUILD ?= build
CMAKE_FLAGS ?=
PREFIX ?= $(HOME)/.local
CONDA := $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))))
ENV := $(CURDIR)/.conda
TOOLS := PATH="$(ENV)/bin:$$PATH"

.PHONY: all engine demo test test-sanitized test-slurm lint docs install clean

all: $(BUILD)/build.ninja
	$(TOOLS) cmake --build $(BUILD) --parallel $$(nproc)

# The program and its plugins, without tests, examples and benchmarks.
engine: $(BUILD)/build.ninja
	$(TOOLS) cmake --build $(BUILD) --parallel $$(nproc) --target warpline plugins/all

demo: engine
	$(BUILD)/bin/warpline run configs/demo.yaml

test: all
	$(TOOLS) ctest --test-dir $(BUILD) --output-on-failure --parallel $$(nproc)

# Host code only is instrumented, so PTX for one architecture is enough.
test-sanitized:
	$(MAKE) test BUILD=build-sanitized CMAKE_FLAGS="-DWARPLINE_SANITIZE=ON -DCMAKE_CUDA_ARCHITECTURES=80-virtual"

test-slurm: all
	tests/slurm/run $(BUILD)/bin/warpline

lint: .conda/.ready .conda-lint/.ready
	.ci/lint

docs: engine
	$(BUILD)/bin/warpline plugins --markdown > docs/plugins.md

install: engine
	$(TOOLS) cmake --install $(BUILD) --prefix "$(PREFIX)"

clean:
	rm -rf $(BUILD)

$(BUILD)/build.ninja: | .conda/.ready
	$(TOOLS) cmake -S . -B $(BUILD) -G Ninja --toolchain cmake/conda-toolchain.cmake $(CMAKE_FLAGS)

.conda/.ready: environment.yml
.conda-lint/.ready: .ci/lint-environment.yml
.conda/.ready .conda-lint/.ready:
	$(if $(CONDA),,$(error Put micromamba, mamba or conda on the PATH))
	rm -rf "$(@D)"
	CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true $(CONDA) env create --quiet --prefix "$(CURDIR)/$(@D)" --file $<
	touch $@
