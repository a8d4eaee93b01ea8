# `make reference` brings the manual and the bash completion up to date with the program's tables.
REFERENCE_TOOL := $(BUILD)/scripts/reference/reference
REFERENCE_FILES := man/ibtop.8 scripts/packaging/completion/ibtop

$(REFERENCE_TOOL): $(patsubst %.c,$(BUILD)/%.o,$(wildcard scripts/reference/*.c)) $(LIBRARY)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(ALL_LIBS)

test-build: $(REFERENCE_TOOL)

.PHONY: reference
reference: $(REFERENCE_TOOL)
	for file in $(REFERENCE_FILES); do \
	    $(REFERENCE_TOOL) <$$file >$(BUILD)/refreshed && cp $(BUILD)/refreshed $$file || exit; \
	done
