.PHONY: bench-routes
bench: bench-routes

bench-routes: all $(BUILD)/tests/preload/wire.so $(BUILD)/tests/preload/firmware.so $(TOPOLOGY)
	$(FABRIC_BENCH) tests/bench/routes.py $(TOPOLOGY)
