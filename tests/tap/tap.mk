# Verbs programs for the tap's tests. Like the tap, they are built without the sanitizers.
TAP_TESTS := $(BUILD)/tests/tap
TAP_TEST_CC = $(CC) $(ALL_CPPFLAGS) -Itests -std=c11 -O2 -g -Wall -Wextra -pthread -fPIC
TAP_TEST_LIBS = $(shell $(PKG_CONFIG) --libs libibverbs) -ldl
TAP_TEST_RIG := tests/tap/null_provider.c tests/tap/link.c $(wildcard tests/tap/*.h)

test-build: $(TAP_TESTS)/load $(TAP_TESTS)/cases.so $(TAP_TESTS)/strange_verbs.so

$(TAP_TESTS)/load: tests/tap/load.c
	@mkdir -p $(@D)
	$(TAP_TEST_CC) -o $@ $< -ldl

$(TAP_TESTS)/strange_verbs.so: tests/tap/strange_verbs.c
	@mkdir -p $(@D)
	$(TAP_TEST_CC) -shared -o $@ $<

$(TAP_TESTS)/cases.so: tests/tap/cases.c tests/tap/process_cases.c $(TAP_TEST_RIG)
	@mkdir -p $(@D)
	$(TAP_TEST_CC) -shared -o $@ $(filter %.c,$^) $(TAP_TEST_LIBS)
