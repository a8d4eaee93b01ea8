# make bench-keys KEYS_COMMAND='build/ibtop --demo --demo-adapters 44000'
KEYS_COMMAND ?= $(BUILD)/ibtop --demo --demo-adapters 4096

.PHONY: bench bench-keys
bench: bench-keys
bench-keys: all
	$(PYTHON) tests/bench/keys.py $(KEYS_COMMAND)
