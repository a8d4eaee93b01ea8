# A diagnosis that another build cached in a recording is trusted only if this hash is the same.
DIAGNOSIS_SOURCES := $(sort $(shell find $(foreach layer,base model diagnose,\
	src/$(layer) include/ibtop/$(layer)) -name '*.[ch]'))

$(BUILD)/src/diagnose/rules.o $(BUILD)/tidy/src/diagnose/rules.ok: $(BUILD)/generated/diagnosis_source.h

$(BUILD)/generated/diagnosis_source.h: $(DIAGNOSIS_SOURCES)
	@mkdir -p $(@D)
	@echo "#define DIAGNOSIS_SOURCE_HASH 0x$$(cat $^ | sha256sum | cut -c 1-16)" > $@
