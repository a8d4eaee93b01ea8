# TOPOLOGY is that of fabric.mk.
.PHONY: bench-one-host
bench: bench-one-host

bench-one-host: all $(BUILD)/tests/preload/wire.so $(BUILD)/tests/preload/firmware.so $(TOPOLOGY)
	$(FABRIC_BENCH) tests/bench/one_host.py $(TOPOLOGY)
