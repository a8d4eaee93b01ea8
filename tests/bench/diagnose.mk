.PHONY: bench-diagnose score
bench: bench-diagnose

$(BUILD)/tests/bench/diagnose: %: %.o $(BUILD)/tests/support/staged_fabric.o $(LIBRARY)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(ALL_LIBS)

# fabric.mk, which is read later, gives TOPOLOGY its default.
bench-diagnose: $(BUILD)/tests/bench/diagnose
	$(MAKE) -s $(TOPOLOGY)
	zcat -f $(TOPOLOGY) | $< /dev/stdin

# How many of the demo's planted faults are found, and whether its healthy fabrics raise a warning.
score: $(BUILD)/tests/programs/score
	$< 200 50
