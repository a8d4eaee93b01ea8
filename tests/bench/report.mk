.PHONY: bench bench-report
bench: bench-report
bench-report: all $(BUILD)/tests/bench/recording
	IBTOP_BUILD=$(abspath $(BUILD)) $(PYTHON) -B tests/bench/report.py
