# The tap loads into other people's programs, so it needs nothing but libc, and has no sanitizers.
# Its posting functions are a few instructions each: where one straddles a cache line, a post costs 40% more.
TAP := $(BUILD)/libibtop-tap.so
TAP_CFLAGS = -std=c11 -pthread $(WARNINGS) $(filter-out -fsanitize% -fno-sanitize%,$(CFLAGS)) \
	-fPIC -fvisibility=hidden -falign-functions=64
TAP_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(sort $(wildcard src/tap/*.c)))

all: $(TAP)

$(TAP_OBJECTS): ALL_CFLAGS = $(TAP_CFLAGS)

# The program may be in a container with glibc 2.28, which has these in libdl. Linked with this
# stand-in, the tap asks for that library, and for no version of them.
$(BUILD)/src/tap/libdl.so:
	@mkdir -p $(@D)
	printf 'void %s(void) {}\n' dladdr dlclose dlerror dlopen dlsym | \
		$(CC) -shared -fPIC -nostdlib -Wl,-soname,libdl.so.2 -o $@ -x c -

$(TAP): $(TAP_OBJECTS) $(BUILD)/src/tap/libdl.so
	$(CC) $(TAP_CFLAGS) $(filter-out -fsanitize%,$(LDFLAGS)) -shared -Wl,-z,defs,-z,now,--as-needed \
		-o $@ $^
