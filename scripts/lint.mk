C_FILES := $(sort $(shell find src include tests scripts -name '*.[ch]'))
SHELL_FILES = $(shell grep -rlE --exclude='*.py*' '^.!/(usr/)?bin/(env )?(ba)?sh' scripts tests .ci) \
	scripts/packaging/completion/ibtop
PYTHON_FILES = $(wildcard scripts/*.py)
TIDY_STAMPS := $(patsubst %.c,$(BUILD)/tidy/%.ok,$(filter %.c,$(C_FILES)))

.PHONY: lint circles format
lint: $(TIDY_STAMPS) circles
	clang-format --dry-run --Werror $(C_FILES)
	scripts/check-includes
	shellcheck $(SHELL_FILES)
	$(if $(PYTHON_FILES),$(PYTHON) -m mypy --strict --ignore-missing-imports $(PYTHON_FILES))

$(BUILD)/tidy/%.ok: %.c .clang-tidy | $(BUILD)/generated/default_theme.h
	@mkdir -p $(@D)
	@$(CC) $(ALL_CPPFLAGS) -Itests -MM -MP -MT $@ -MF $(@:.ok=.d) $<
	clang-tidy --quiet $< -- $(ALL_CPPFLAGS) -Itests -std=c11
	@touch $@

# A file is checked again when a header of its has changed.
-include $(wildcard $(TIDY_STAMPS:.ok=.d))

circles: all
	status=0; for objects in '$(TAP_OBJECTS)' '$(OBJECTS)'; do \
	    $(PYTHON) scripts/check-circles.py $$objects || status=1; \
	done; exit $$status

format:
	clang-format -i $(C_FILES)
