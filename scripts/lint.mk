C_FILES := $(sort $(shell find src include tests scripts -name '*.[ch]'))
SHELL_FILES = $(shell grep -rlE '^.!/(usr/)?bin/(env )?(ba)?sh' scripts tests .ci) \
	scripts/packaging/completion/ibtop
PYTHON_FILES = $(wildcard scripts/*.py)
TIDY_STAMPS := $(patsubst %.c,$(BUILD)/tidy/%.ok,$(filter %.c,$(C_FILES)))

.PHONY: lint format
lint: $(TIDY_STAMPS)
	clang-format --dry-run --Werror $(C_FILES)
	scripts/check-includes
	shellcheck $(SHELL_FILES)
	$(if $(PYTHON_FILES),$(PYTHON) -m mypy --strict --ignore-missing-imports $(PYTHON_FILES))

$(BUILD)/tidy/%.ok: %.c .clang-tidy | all
	@mkdir -p $(@D)
	clang-tidy --quiet $< -- $(ALL_CPPFLAGS) -Itests -std=c11
	@touch $@

format:
	clang-format -i $(C_FILES)
