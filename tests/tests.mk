# tests/unit/*.c      cmocka programs, linked with ibtop's code and tests/support
# tests/programs/*.c  whole programs that the system tests start
# tests/preload/*.c   libraries that the system tests preload
PYTHON ?= /usr/bin/python3
# Most tests wait more than they compute.
TEST_JOBS ?= $(shell echo $$(($$(nproc) < 4 ? 3 * $$(nproc) : 12)))

UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/*.c))
TEST_PROGRAMS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/programs/*.c))
TEST_PRELOADS := $(patsubst %.c,$(BUILD)/%.so,$(wildcard tests/preload/*.c))
TEST_SUPPORT := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/support/*.c))

$(BUILD)/tests/%.o: ALL_CPPFLAGS += -Itests
# cmocka's macros cast freely.
$(BUILD)/tests/%.o: WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wno-missing-field-initializers

$(BUILD)/tests/libsupport.a: $(TEST_SUPPORT)
	$(RM) $@
	$(AR) qcs $@ $^

$(UNIT_TESTS) $(TEST_PROGRAMS): %: %.o $(BUILD)/tests/libsupport.a $(LIBRARY)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(ALL_LIBS) $(shell $(PKG_CONFIG) --libs cmocka)

# Without the sanitizers: these are also loaded into programs that were built without them.
$(TEST_PRELOADS): $(BUILD)/%.so: %.c
	@mkdir -p $(@D)
	$(CC) $(ALL_CPPFLAGS) -std=c11 -O2 -g -Wall -Wextra -Wno-missing-field-initializers \
		-pthread -shared -fPIC -o $@ $< $(ALL_LIBS)

.PHONY: test test-build test-command tools
test-build: all $(UNIT_TESTS) $(TEST_PROGRAMS) $(TEST_PRELOADS)

# The tests would see to these themselves, but here they overlap with the build.
tools:
	scripts/unpack-packages opensm prometheus slurm systemd mpi
	tests/rigs/roce-vm --boot

# Files run side by side, and each file's tests in their order.
TEST_COMMAND = IBTOP_BUILD='$(abspath $(BUILD))' exec $(PYTHON) -m pytest -c tests/pytest.ini \
	--numprocesses $(TEST_JOBS) --dist loadfile $(or $(TESTS),tests)

test: test-build
	$(TEST_COMMAND)

test-command:
	$(info $(TEST_COMMAND))
