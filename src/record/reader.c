#include "reader_kind.h"

void reader_close(struct reader *reader)
{
    if (reader)
        reader->kind->close(reader);
}

enum read_result reader_next(struct reader *reader, struct arrival *arrival, struct error *error)
{
    return reader->kind->next(reader, arrival, error);
}

bool reader_has_checkpoints(const struct reader *reader)
{
    return reader->kind->checkpoint;
}

bool reader_checkpoint(const struct reader *reader, struct archive *checkpoint)
{
    return reader_has_checkpoints(reader) && reader->kind->checkpoint(reader, checkpoint);
}

void reader_drop_checkpoint(struct reader *reader)
{
    if (reader_has_checkpoints(reader))
        reader->kind->drop_checkpoint(reader);
}

const struct provenance *reader_provenance(const struct reader *reader)
{
    return reader->kind->provenance(reader);
}

const char *reader_take_notice(struct reader *reader)
{
    return reader->kind->take_notice(reader);
}

bool reader_extent(struct reader *reader, struct moment *first, struct moment *last)
{
    return reader_find_sequence(reader, 0, first) && reader_find_sequence(reader, UINT64_MAX, last);
}

bool reader_find_time(struct reader *reader, nanoseconds wall, struct moment *moment)
{
    return reader->kind->find_time(reader, wall, moment);
}

bool reader_find_sequence(struct reader *reader, uint64_t sequence, struct moment *moment)
{
    return reader->kind->find_sequence(reader, sequence, moment);
}

uint64_t reader_interval_before(struct reader *reader, uint64_t sequence)
{
    return reader->kind->interval_before(reader, sequence);
}

uint64_t reader_run_start(struct reader *reader, uint64_t sequence)
{
    return reader->kind->run_start(reader, sequence);
}

uint64_t reader_key_before(struct reader *reader, uint64_t sequence)
{
    return reader->kind->key_before(reader, sequence);
}

void reader_seek(struct reader *reader, uint64_t key)
{
    reader->kind->seek(reader, key);
}
