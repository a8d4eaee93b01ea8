# TOPOLOGY is any ibnetdiscover file, plain or .gz; by default a fat tree of ADAPTERS is generated.
ADAPTERS ?= 4000
TOPOLOGY ?= $(BUILD)/tests/bench/fat-tree-$(ADAPTERS).txt

FABRIC_BENCH_PROGRAMS := $(addprefix $(BUILD)/tests/bench/,floor fat_tree)
FABRIC_BENCH = IBTOP_BUILD=$(abspath $(BUILD)) $(PYTHON) -B

$(FABRIC_BENCH_PROGRAMS): %: %.o $(LIBRARY)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(ALL_LIBS)

$(BUILD)/tests/bench/metered: %: %.o $(BUILD)/src/app/main.o $(LIBRARY)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -Wl,--wrap=demo_transport -o $@ $^ $(ALL_LIBS)

$(BUILD)/tests/bench/fat-tree-%.txt: $(BUILD)/tests/bench/fat_tree
	$< $* > $@

.PHONY: bench bench-fabric bench-scale
bench: bench-fabric bench-scale

bench-fabric: all $(BUILD)/tests/bench/floor $(BUILD)/tests/preload/wire.so \
		$(BUILD)/tests/preload/firmware.so $(TOPOLOGY)
	$(FABRIC_BENCH) tests/bench/fabric.py $(TOPOLOGY)

bench-scale: all $(BUILD)/tests/bench/metered
	$(FABRIC_BENCH) tests/bench/scale.py
