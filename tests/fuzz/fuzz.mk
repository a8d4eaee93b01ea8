# tests/fuzz/fuzz_*.c are libFuzzer targets: see docs/testing.md.
FUZZ_TARGETS ?= $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_SECONDS ?= 60
FUZZ_RUNS ?= 1000
FUZZ_BUILD := build/fuzz
FUZZ_CFLAGS := -O1 -g -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all

FUZZERS := $(FUZZ_TARGETS:%=$(BUILD)/tests/fuzz/fuzz_%)

$(FUZZERS): %: %.o $(BUILD)/tests/fuzz/harness.o $(BUILD)/tests/support/wild_samples.o \
		$(BUILD)/tests/support/demo_controls.o $(LIBRARY)
	$(CC) $(ALL_CFLAGS) -fsanitize=fuzzer $(LDFLAGS) -o $@ $^ $(ALL_LIBS)

.PHONY: fuzz fuzz-short fuzz-build fuzzers
fuzzers: $(FUZZERS)

fuzz-build:
	$(MAKE) BUILD=$(FUZZ_BUILD) CC=clang CFLAGS='$(FUZZ_CFLAGS)' fuzzers

# The corpus lasts from run to run. With -j, several targets run at once.
fuzz: $(FUZZ_TARGETS:%=fuzz-long-%)
fuzz-long-%: fuzz-build
	tests/fuzz/run $(FUZZ_BUILD) $* corpus -max_total_time=$(FUZZ_SECONDS)

# From the seeds alone, with fixed random numbers.
fuzz-short: $(FUZZ_TARGETS:%=fuzz-short-%)
fuzz-short-%: fuzz-build
	$(RM) -r $(FUZZ_BUILD)/short/$*
	tests/fuzz/run $(FUZZ_BUILD) $* short -seed=1 -runs=$(FUZZ_RUNS)
