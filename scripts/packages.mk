# The source tarball, and the Debian and RPM packages, which are built from it.
RELEASE := ibtop-$(VERSION)
TARBALL := $(BUILD)/$(RELEASE).tar.gz
SHIPPED := $(wildcard LICENSE Makefile README.md docs include man scripts src tests themes .ci .clang-*)

# A package is built with its distribution's flags, not with those of this make.
AFRESH := env -u MAKEFLAGS -u MAKELEVEL -u BUILD -u CFLAGS

.PHONY: dist deb rpm
dist:
	@mkdir -p $(BUILD)
	tar --create --gzip --file $(TARBALL) --transform 's,^,$(RELEASE)/,S' --sort name \
	    --owner 0 --group 0 --mode go-w,a+rX --exclude __pycache__ $(SHIPPED)

deb: dist
	$(RM) -r $(BUILD)/deb
	install -D -m 644 $(TARBALL) $(BUILD)/deb/ibtop_$(VERSION).orig.tar.gz
	tar -C $(BUILD)/deb -xf $(TARBALL)
	cp -r scripts/packaging/debian $(BUILD)/deb/$(RELEASE)
	sed -i "s/@VERSION@/$(VERSION)/; s/@DATE@/$$(date -R)/" $(BUILD)/deb/$(RELEASE)/debian/changelog
	cd $(BUILD)/deb/$(RELEASE) && $(AFRESH) dpkg-buildpackage --no-sign $(DEB_FLAGS)

rpm: dist
	$(RM) -r $(BUILD)/rpm
	install -D -m 644 -t $(BUILD)/rpm/SOURCES $(TARBALL)
	sed 's/@VERSION@/$(VERSION)/' scripts/packaging/ibtop.spec > $(BUILD)/rpm/ibtop.spec
	$(AFRESH) rpmbuild -ba --define '_topdir $(abspath $(BUILD))/rpm' $(RPM_FLAGS) $(BUILD)/rpm/ibtop.spec
