.PHONY: bench-quality
bench: bench-quality

bench-quality: all $(BUILD)/tests/preload/wire.so $(BUILD)/tests/preload/firmware.so $(TOPOLOGY)
	$(FABRIC_BENCH) tests/bench/quality.py $(TOPOLOGY)
