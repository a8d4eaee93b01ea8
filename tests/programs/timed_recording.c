/*
 * timed_recording FILE: records an idle port at each time on standard input, in milliseconds
 * since 1970. The samples count themselves in `mads`. It rotates after every 50.
 */
#include <stdio.h>

#include "ibtop/app/options.h"
#include "ibtop/record/recorder.h"

int main(int argc, char **argv)
{
    struct error error;
    struct recorder *recorder =
        recorder_open(&(struct recorder_plan){argv[argc - 1], .rotate_time = 50 * SECOND},
                      &(struct provenance){"timed_recording", SECOND}, &error);
    struct topology *topology = topology_create();
    topology_add_node(topology, &(struct node){0xa1, .port_count = 1, .name = "alpha"});
    topology_add_node(topology, &(struct node){0xb2, .port_count = 1, .name = "beta"});
    topology_connect(topology, 0, 1, (struct link_rate){4, SPEED_NDR});
    topology_finish(topology);
    bool written = recorder;
    char line[32];
    for (uint32_t n = 0; written && fgets(line, sizeof line, stdin); n++) {
        struct sample *sample = sample_create(topology);
        sample->wall = strtoll(line, NULL, 10) * MILLISECOND + 123456;
        sample->at = (1 + n) * SECOND;
        sample->mads = n;
        sample->facts[0].watched = true;
        sample_add_reading(sample, (struct reading){sample->at, 0, BIT(XMIT_UNICAST) - 1},
                           (uint64_t[MOST_FIELDS]){0});
        written = recorder_write(recorder, sample, NULL, &error);
        sample_free(sample);
    }
    topology_release(topology);
    return recorder_close(recorder, &error) && written ? EXIT_SUCCESS : report_failure(&error);
}
