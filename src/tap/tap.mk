# The tap loads into other people's programs, so it needs nothing but libc, and has no sanitizers.
TAP := $(BUILD)/libibtop-tap.so
TAP_CFLAGS = -std=c11 -pthread $(WARNINGS) $(filter-out -fsanitize% -fno-sanitize%,$(CFLAGS)) \
	-fPIC -fvisibility=hidden
TAP_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(sort $(wildcard src/tap/*.c)))

all: $(TAP)

$(TAP_OBJECTS): ALL_CFLAGS = $(TAP_CFLAGS)

$(TAP): $(TAP_OBJECTS)
	$(CC) $(TAP_CFLAGS) $(filter-out -fsanitize%,$(LDFLAGS)) -shared -Wl,-z,defs,-z,now,--as-needed \
		-o $@ $^ -ldl
