.PHONY: bench bench-bw
bench: bench-bw
bench-bw: all
	IBTOP_BUILD=$(abspath $(BUILD)) PYTHONPATH=tests/system $(PYTHON) tests/bench/bw.py
