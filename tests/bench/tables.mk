# TOPOLOGY and FABRIC_BENCH come from fabric.mk.
$(BUILD)/tests/bench/sorting: %: %.o $(LIBRARY)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(ALL_LIBS)

.PHONY: bench bench-sorting bench-scrape
bench: bench-sorting bench-scrape

bench-sorting: $(BUILD)/tests/bench/sorting
	$<

bench-scrape: all $(BUILD)/tests/preload/wire.so $(TOPOLOGY)
	$(FABRIC_BENCH) tests/bench/scrape.py $(TOPOLOGY)
