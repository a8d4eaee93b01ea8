#include "ibtop/record/topology_file.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "ibtop/base/text.h"
#include "ibtop/record/reader.h"
#include "ibtop/record/recorder.h"

static bool record_alone(const struct topology *topology, const char *path, struct error *error)
{
    struct recorder *recorder = recorder_open(&(struct recorder_plan){.path = path},
                                              &(struct provenance){.program = PROGRAM_NAME}, error);
    if (!recorder)
        return false;
    struct sample *sample = sample_create(topology);
    sample->wall = clock_wall();
    const bool written = recorder_write(recorder, sample, NULL, error);
    sample_free(sample);
    return recorder_close(recorder, error) && written;
}

bool topology_save(const struct topology *topology, const char *path, struct error *error)
{
    char temporary[PATH_MAX];
    text_format(temporary, sizeof temporary, "%s.new-%d", path, getpid());
    unlink(temporary);
    if (record_alone(topology, temporary, error) &&
        (rename(temporary, path) == 0 ||
         FAIL(error, "cannot replace %s: %s", path, strerror(errno))))
        return true;
    unlink(temporary);
    return false;
}

struct topology *topology_load(const char *path, struct error *error)
{
    struct reader *reader = reader_open(path, false, error);
    if (!reader)
        return NULL;
    struct arrival arrival;
    struct topology *topology = NULL;
    const enum read_result result = reader_next(reader, &arrival, error);
    if (result == READ_SAMPLE) {
        topology = topology_copy(arrival.sample->topology);
        sample_free(arrival.sample);
    } else if (result == READ_END) {
        error_set(error, false, "%s is damaged", path);
    }
    reader_close(reader);
    return topology;
}
