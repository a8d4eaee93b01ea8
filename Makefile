VERSION := 0.1.0
BUILD ?= build
PREFIX ?= /usr/local
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config

PACKAGES := ncursesw libibumad libibmad libibnetdisc libibverbs librdmacm libmnl inih libzstd \
	libmicrohttpd libtracefs libtraceevent
WARNINGS := -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wformat=2 -Wundef -Wvla \
	-Wstrict-prototypes -Wmissing-prototypes -Wwrite-strings -Wcast-qual -Wno-missing-field-initializers

# Other people's headers are system headers, so that the warnings judge only this project.
PACKAGE_FLAGS := $(patsubst -I%,-isystem %,$(filter -I%,$(shell $(PKG_CONFIG) --cflags $(PACKAGES))))
PACKAGE_LIBS := $(shell $(PKG_CONFIG) --libs $(PACKAGES))

ALL_CPPFLAGS = -Iinclude -I$(BUILD)/generated -D_GNU_SOURCE -DIBTOP_VERSION='"$(VERSION)"' \
	$(PACKAGE_FLAGS) $(CPPFLAGS)
ALL_CFLAGS = -std=c11 -pthread $(WARNINGS) $(CFLAGS)
ALL_LIBS = -Wl,--as-needed $(PACKAGE_LIBS) -lm -ldl $(LDLIBS)

SOURCES := $(filter-out src/tap/% src/app/main.c,$(sort $(shell find src -name '*.c')))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
LIBRARY := $(BUILD)/libibtop.a

.PHONY: all clean
.DELETE_ON_ERROR:
all: $(BUILD)/ibtop

$(BUILD)/ibtop: $(BUILD)/src/app/main.o $(LIBRARY)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(ALL_LIBS)

$(LIBRARY): $(OBJECTS)
	$(RM) $@
	$(AR) qcs $@ $^

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

clean:
	$(RM) -r $(BUILD)

# Each part keeps its own rules beside its files.
include $(sort $(wildcard src/*/*.mk tests/*.mk tests/*/*.mk scripts/*.mk))
-include $(shell find $(BUILD) -name '*.d' 2>/dev/null)
