# The program finds the tap and the themes from where it is, so those two follow PREFIX alone.
MANDIR ?= $(PREFIX)/share/man
DOCDIR ?= $(PREFIX)/share/doc/ibtop
UNITDIR ?= $(PREFIX)/lib/systemd/system
SYSUSERSDIR ?= $(PREFIX)/lib/sysusers.d
COMPLETIONDIR ?= $(PREFIX)/share/bash-completion/completions
INSTALL ?= install
UNITS := $(wildcard scripts/packaging/systemd/*)

# All that is installed, as $(call ACTION,FOLDER,MODE,FILES).
define each_installed
$(call $1,$(PREFIX)/bin,755,$(BUILD)/ibtop)
$(call $1,$(PREFIX)/lib/ibtop,755,$(TAP))
$(call $1,$(PREFIX)/share/ibtop/themes,644,$(wildcard themes/*.ini))
$(call $1,$(MANDIR)/man8,644,$(wildcard man/*.8))
$(call $1,$(COMPLETIONDIR),644,scripts/packaging/completion/ibtop)
$(call $1,$(UNITDIR),644,$(UNITS))
$(call $1,$(SYSUSERSDIR),644,scripts/packaging/sysusers/ibtop.conf)
$(call $1,$(DOCDIR)/examples,644,$(wildcard scripts/packaging/examples/*) $(addprefix scripts/prometheus/,alerts.yml dashboard.json))
$(call $1,$(DOCDIR),644,$(wildcard docs/*.*))
endef
copy_in = $(INSTALL) -D -m $2 -t "$(DESTDIR)$1" $3
installed_as = $(foreach file,$(notdir $2),"$(DESTDIR)$1/$(file)")
take_out = $(RM) $(call installed_as,$1,$3)

.PHONY: install uninstall
install: all
	$(call each_installed,copy_in)
	sed -i 's|/usr/bin/ibtop|$(PREFIX)/bin/ibtop|' $(call installed_as,$(UNITDIR),$(UNITS))

# A folder stays if the site has put files of its own in it.
uninstall:
	$(call each_installed,take_out)
	for folder in "$(PREFIX)/lib/ibtop" "$(PREFIX)/share/ibtop" "$(DOCDIR)"; do \
	    [ ! -d "$(DESTDIR)$$folder" ] || find "$(DESTDIR)$$folder" -type d -empty -delete; \
	done
