#include "parts.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <string.h>
#include <unistd.h>

#include "ibtop/base/text.h"

/* A file with no frame this near its start is not a recording. */
enum { FIRST_FRAME_WITHIN = 64 << 20, SUFFIX_SIZE = 24, LEAST_DIGITS = 6, MOST_DIGITS = 18 };

char *part_path(const char *path, uint64_t number)
{
    const size_t size = strlen(path) + SUFFIX_SIZE;
    char *name = allocate(size, 1);
    text_format(name, size, "%s.%0*" PRIu64, path, LEAST_DIGITS, number);
    return name;
}

int part_open(const char *path)
{
    return open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

static bool part_first_frame(int file, struct frame *first)
{
    return frame_find(file, 0, FIRST_FRAME_WITHIN, first);
}

bool path_first_frame(const char *path, struct frame *first)
{
    const int file = part_open(path);
    if (file < 0)
        return false;
    const bool found = part_first_frame(file, first);
    close(file);
    return found;
}

/* 0 unless the name is that of one of the file's rotated parts. */
static uint64_t number_in(const char *name, const char *file_name)
{
    const size_t length = strlen(file_name);
    if (strncmp(name, file_name, length) != 0 || name[length] != '.')
        return 0;
    const char *suffix = name + length + 1;
    const size_t digits = strspn(suffix, "0123456789");
    return !suffix[digits] && digits >= LEAST_DIGITS && digits <= MOST_DIGITS
               ? strtoull(suffix, NULL, 10)
               : 0;
}

static int by_number(const void *left, const void *right)
{
    const uint64_t a = ((const struct part *)left)->number;
    const uint64_t b = ((const struct part *)right)->number;
    return (a > b) - (a < b);
}

static void add_rotated(const char *path, DIR *folder, part_list *parts)
{
    const char *slash = strrchr(path, '/');
    for (const struct dirent *entry; (entry = readdir(folder));) {
        struct part part = {.number = number_in(entry->d_name, slash ? slash + 1 : path)};
        if (!part.number)
            continue;
        part.path = part_path(path, part.number);
        if (path_first_frame(part.path, &part.first))
            VECTOR_PUSH(parts, part);
        else
            free(part.path);
    }
}

void parts_list_rotated(const char *path, part_list *parts)
{
    parts_free(parts);
    char *copy = duplicate_text(path);
    DIR *folder = opendir(dirname(copy));
    free(copy);
    if (!folder)
        return;
    add_rotated(path, folder, parts);
    closedir(folder);
    if (parts->count)
        qsort(parts->items, parts->count, sizeof *parts->items, by_number);
}

/* Files from before the numbering of samples began again belong to another recording. */
static void drop_strangers(part_list *parts)
{
    size_t first = parts->count - 1;
    while (first > 0 && parts->items[first - 1].first.header.sequence <
                            parts->items[first].first.header.sequence)
        first--;
    for (size_t i = 0; i < first; i++)
        free(parts->items[i].path);
    parts->count -= first;
    memmove(parts->items, parts->items + first, parts->count * sizeof *parts->items);
}

static bool is_listed(const part_list *parts, const struct frame *first)
{
    for (size_t i = 0; i < parts->count; i++)
        if (frames_are_same(&parts->items[i].first, first))
            return true;
    return false;
}

void parts_list(const char *path, part_list *parts)
{
    /* FILE comes first, so that a rotation in between shows it twice rather than never. */
    struct part newest = {0};
    const bool exists = path_first_frame(path, &newest.first);
    parts_list_rotated(path, parts);
    if (exists && !is_listed(parts, &newest.first)) {
        newest.path = duplicate_text(path);
        VECTOR_PUSH(parts, newest);
    }
    if (parts->count)
        drop_strangers(parts);
}

void parts_free(part_list *parts)
{
    for (size_t i = 0; i < parts->count; i++)
        free(parts->items[i].path);
    free(parts->items);
    *parts = (part_list){0};
}

void part_bisect(int file, enum frame_order order, uint64_t rank, struct frame *frame)
{
    for (off_t end = file_size(file); end - frame->offset > HEADER_BYTES;) {
        const off_t middle = frame->offset + (end - frame->offset) / 2;
        struct frame found;
        if (frame_find(file, middle, end, &found) && frame_rank(&found, order) <= rank)
            *frame = found;
        else
            end = middle;
    }
}
