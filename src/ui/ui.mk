THEMES := $(wildcard themes/*.ini)

# The program looks for themes beside itself.
all: $(THEMES:%=$(BUILD)/%)

$(BUILD)/themes/%.ini: themes/%.ini
	install -D -m 644 $< $@

$(BUILD)/src/ui/theme.o: $(BUILD)/generated/default_theme.h

$(BUILD)/generated/default_theme.h: themes/default.ini
	@mkdir -p $(@D)
	sed -n 's/^[a-z].*/"&\\n"/p' $< > $@
