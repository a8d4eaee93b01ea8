.PHONY: bench bench-ranks
bench: bench-ranks
bench-ranks: $(BUILD)/ibtop $(BUILD)/tests/programs/planted_job
	$(PYTHON) tests/bench/ranks.py $(BUILD)
