$(BUILD)/tests/bench/recording: %: %.o $(LIBRARY)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(ALL_LIBS)

.PHONY: bench bench-record
bench: bench-record
bench-record: all $(BUILD)/tests/bench/recording
	IBTOP_BUILD=$(abspath $(BUILD)) $(PYTHON) -B tests/bench/recording.py
