.PHONY: bench bench-tap
bench: bench-tap

$(BUILD)/tests/bench/tap: tests/bench/tap.c tests/tap/null_provider.c tests/tap/link.c \
		$(wildcard tests/tap/*.h)
	@mkdir -p $(@D)
	$(TAP_TEST_CC) -o $@ $(filter %.c,$^) $(TAP_TEST_LIBS) -lm

bench-tap: all $(BUILD)/tests/bench/tap
	@echo 'What the tap adds (the aim: at most 10 ns and 80 ns)'
	@$(BUILD)/ibtop run -- $(BUILD)/tests/bench/tap 2>$(BUILD)/tests/bench/tap.log
	@echo 'With --trace'
	@$(BUILD)/ibtop run --trace /dev/null -- $(BUILD)/tests/bench/tap 2>>$(BUILD)/tests/bench/tap.log
