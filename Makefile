VERSION := 0.2.0
BUILD ?= build
PREFIX ?= /usr/local
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config

PACKAGES := ncursesw libibumad libibmad libibnetdisc libibverbs librdmacm libmnl inih libzstd

# With "no", a stand-in that says what is lacking takes the place of the files that use the library.
TRACEFS ?= yes
MICROHTTPD ?= yes
$(foreach switch,TRACEFS MICROHTTPD,\
	$(if $(filter yes no,$($(switch))),,$(error $(switch) must be yes or no)))
ifeq ($(TRACEFS),yes)
PACKAGES += libtracefs libtraceevent
LEFT_OUT += src/source/host/without_tracefs.c
else
LEFT_OUT += src/source/host/rdmavt_%.c
endif
ifeq ($(MICROHTTPD),yes)
PACKAGES += libmicrohttpd zlib
LEFT_OUT += src/export/without_microhttpd.c
else
LEFT_OUT += src/export/http.c
endif

WARNINGS := -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wformat=2 -Wundef -Wvla \
	-Wstrict-prototypes -Wmissing-prototypes -Wwrite-strings -Wcast-qual -Wno-missing-field-initializers

# Other people's headers are system headers, so that the warnings judge only this project.
PACKAGE_FLAGS := $(patsubst -I%,-isystem %,\
	$(filter -I%,$(shell $(PKG_CONFIG) --cflags $(PACKAGES) 2>/dev/null)))
PACKAGE_LIBS := $(shell $(PKG_CONFIG) --libs $(PACKAGES) 2>/dev/null)

ifeq ($(PACKAGE_LIBS),)
ifneq ($(filter-out clean dist uninstall,$(or $(MAKECMDGOALS),all)),)
$(if $(shell command -v $(PKG_CONFIG)),,$(error The build needs $(PKG_CONFIG): see docs/installing.md))
MISSING := $(shell for name in $(PACKAGES); do $(PKG_CONFIG) --exists $$name || echo $$name; done)
SWITCHES := $(if $(filter libtrace%,$(MISSING)),TRACEFS=no) \
	$(if $(filter libmicrohttpd zlib,$(MISSING)),MICROHTTPD=no)
$(error $(PKG_CONFIG) cannot find $(MISSING). docs/installing.md names the packages to install$(if \
	$(strip $(SWITCHES)),; 'make $(strip $(SWITCHES))' leaves out what is optional))
endif
endif

# libcsv has no file for pkg-config.
ifneq ($(filter-out clean dist uninstall,$(or $(MAKECMDGOALS),all)),)
ifeq ($(shell $(CC) $(CPPFLAGS) -E -include csv.h -x c /dev/null >/dev/null 2>&1 && echo found),)
$(error $(CC) cannot find libcsv's csv.h. docs/installing.md names the packages to install)
endif
endif

ALL_CPPFLAGS = -Iinclude -I$(BUILD)/generated -D_GNU_SOURCE -DIBTOP_VERSION='"$(VERSION)"' \
	$(PACKAGE_FLAGS) $(CPPFLAGS)
ALL_CFLAGS = -std=c11 -pthread $(WARNINGS) $(CFLAGS)
ALL_LIBS = -Wl,--as-needed $(PACKAGE_LIBS) -lcsv -lm -ldl $(LDLIBS)

SOURCES := $(filter-out src/tap/% src/app/main.c $(LEFT_OUT),$(sort $(shell find src -name '*.c')))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
LIBRARY := $(BUILD)/libibtop.a

.PHONY: all clean
.DELETE_ON_ERROR:
all: $(BUILD)/ibtop

$(BUILD)/ibtop: $(BUILD)/src/app/main.o $(LIBRARY)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(ALL_LIBS)

$(LIBRARY): $(OBJECTS) $(BUILD)/switches-$(TRACEFS)-$(MICROHTTPD)
	$(RM) $@
	$(AR) qcs $@ $(OBJECTS)

# Its name changes with the switches, so that the library is made anew.
$(BUILD)/switches-%:
	@mkdir -p $(@D)
	@$(RM) $(BUILD)/switches-*
	@touch $@

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

clean:
	$(RM) -r $(BUILD)

# Each part keeps its own rules beside its files.
include $(sort $(wildcard src/*/*.mk tests/*.mk tests/*/*.mk scripts/*.mk))
-include $(shell find $(addprefix $(BUILD)/,src tests scripts) -name '*.d' 2>/dev/null)
