$(BUILD)/tests/bench/queue_pairs: %: %.o $(LIBRARY)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(ALL_LIBS)

.PHONY: bench bench-qps
bench: bench-qps
bench-qps: $(BUILD)/tests/bench/queue_pairs
	$<
