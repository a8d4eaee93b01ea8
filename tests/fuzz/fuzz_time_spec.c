/* The times that --from, --to and the jump key take. */
#include <string.h>

#include "harness.h"
#include "ibtop/app/time_spec.h"
#include "ibtop/base/archive.h"

void fuzz_one(struct byte_cursor input)
{
    const struct time_frame frame = {1800000000 * SECOND, 1800100000 * SECOND};
    char *text = strndup((const char *)input.next, input.left);
    struct error error;
    nanoseconds wall;
    if (time_spec_parse(text, &frame, &wall, &error))
        fuzz_require(is_sound_time(wall));
    else
        fuzz_require_printable(error.text);
    free(text);
}

void fuzz_write_seeds(void)
{
    fuzz_text_seed("2027-01-15T03:00:10.250+01:00");
    fuzz_text_seed("3:00 UTC");
    fuzz_text_seed("-1.5h");
}
