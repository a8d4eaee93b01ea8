#include "parts.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ibtop/base/text.h"

enum {
    FIRST_FRAME_WITHIN = 64 << 20, /* or the file is not a recording */
    SEAL_WITHIN = 512,
    SUFFIX_SIZE = 24,
    LEAST_DIGITS = 6,
    MOST_DIGITS = 18,
    LEAST_DATE = 100000, /* a suffix without a leading zero, as people give to their copies */
    MOST_LINKS = 40,
};

static const char *file_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *follow_links(const char *path)
{
    char place[PATH_MAX], target[PATH_MAX];
    struct stat status, reached;
    const bool exists = stat(path, &status) == 0;
    /* The kernel refuses to follow a stranger's link in a shared folder, and so must we. */
    if ((!exists && errno != ENOENT) || strlen(path) >= sizeof place)
        return duplicate_text(path);
    text_format(place, sizeof place, "%s", path);
    for (int links = 0; links < MOST_LINKS; links++) {
        const ssize_t length = readlink(place, target, sizeof target - 1);
        if (length <= 0)
            break;
        target[length] = '\0';
        place[*target == '/' ? 0 : file_name(place) - place] = '\0';
        text_append(place, sizeof place, "%s", target);
    }
    /* A link in /dev/fd may lead to a file that has no name. */
    const bool is_named =
        !exists || (stat(place, &reached) == 0 && reached.st_ino == status.st_ino);
    return duplicate_text(is_named ? place : path);
}

static char *part_path(const char *path, uint64_t number)
{
    const size_t size = strlen(path) + SUFFIX_SIZE;
    char *name = allocate(size, 1);
    text_format(name, size, "%s.%0*" PRIu64, path, LEAST_DIGITS, number);
    return name;
}

int part_open(const char *path)
{
    return open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
}

bool path_first_frame(const char *path, struct frame *first)
{
    const int file = part_open(path);
    if (file < 0)
        return false;
    const bool found = frame_find(file, 0, FIRST_FRAME_WITHIN, first);
    close(file);
    return found;
}

struct frame part_last_frame(const struct part *part)
{
    struct frame last = part->first;
    const int file = part_open(part->path);
    if (file >= 0) {
        frame_bisect(file, BY_SEQUENCE, UINT64_MAX, &last);
        close(file);
    }
    return last;
}

void part_pack_seal(struct frame_header last, const char *path, byte_list *out)
{
    struct body body = {0};
    bytes_add(&body.bytes, file_name(path), strlen(file_name(path)));
    last.kind = FRAME_SEAL;
    frame_pack(last, &body, out);
    body_free(&body);
}

static enum seal read_seal(int file, const char *name)
{
    const off_t size = file_size(file);
    enum seal seal = SEAL_ABSENT;
    byte_list body = {0};
    struct frame frame;
    for (off_t from = LARGER(size - SEAL_WITHIN, 0); frame_find(file, from, size, &frame);
         from = frame_end(&frame))
        if (frame.header.kind == FRAME_SEAL && frame_end(&frame) == size &&
            frame_unpack(file, &frame, &body))
            seal = body.count == strlen(name) && memcmp(body.items, name, body.count) == 0
                       ? SEAL_OWN_NAME
                       : SEAL_OTHER_NAME;
    free(body.items);
    return seal;
}

/* 0 unless the name has the form of a rotated file's. */
static uint64_t number_in(const char *name, const char *newest)
{
    const size_t length = strlen(newest);
    if (strncmp(name, newest, length) != 0 || name[length] != '.')
        return 0;
    const char *suffix = name + length + 1;
    const size_t digits = strspn(suffix, "0123456789");
    const bool is_padded = digits == LEAST_DIGITS || (digits > LEAST_DIGITS && *suffix != '0');
    return !suffix[digits] && is_padded && digits <= MOST_DIGITS ? strtoull(suffix, NULL, 10) : 0;
}

static void add_numbered(const char *path, uint64_t number, part_list *parts)
{
    struct part part = {part_path(path, number), number};
    const int file = part_open(part.path);
    if (file >= 0 && frame_find(file, 0, FIRST_FRAME_WITHIN, &part.first)) {
        part.seal = read_seal(file, file_name(part.path));
        VECTOR_PUSH(parts, part);
    } else {
        free(part.path);
    }
    if (file >= 0)
        close(file);
}

/* Of files that begin alike, the likeliest to be the original comes first. */
static int latest_first(const void *left, const void *right)
{
    const struct part *a = left, *b = right;
    if (a->first.header.sequence != b->first.header.sequence)
        return a->first.header.sequence > b->first.header.sequence ? -1 : 1;
    if (a->seal != b->seal)
        return a->seal < b->seal ? -1 : 1;
    return ORDER(a->number, b->number);
}

static part_list list_numbered(const char *path)
{
    part_list parts = {0};
    char place[PATH_MAX];
    DIR *folder =
        opendir(text_format(place, sizeof place, "%.*s.", (int)(file_name(path) - path), path));
    if (!folder)
        return parts;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (number_in(entry->d_name, file_name(path)))
            add_numbered(path, number_in(entry->d_name, file_name(path)), &parts);
    closedir(folder);
    if (parts.count)
        qsort(parts.items, parts.count, sizeof *parts.items, latest_first);
    return parts;
}

/* The next file repeats this one's last sample, or a new run of the recorder follows it. */
static bool ends_where_next_begins(const struct part *part, const struct part *next)
{
    const struct frame_header last = part_last_frame(part).header;
    return last.sequence + (last.run != next->first.header.run) == next->first.header.sequence;
}

/* `next` is NULL if no later file is known. */
static bool leads_up_to(const struct part *part, const struct part *next)
{
    if (next && part->first.header.sequence >= next->first.header.sequence)
        return false;
    if (part->seal == SEAL_OWN_NAME)
        return true;
    if (next && next->number && part->number > next->number)
        return false;
    return part->number < LEAST_DATE || (next && ends_where_next_begins(part, next));
}

void parts_list(const char *path, part_list *parts)
{
    parts_free(parts);
    char *newest = follow_links(path);
    struct frame first;
    const bool has_frames = path_first_frame(newest, &first);
    const part_list numbered = list_numbered(newest);
    if (has_frames)
        VECTOR_PUSH(parts, (struct part){newest, .first = first});
    else
        free(newest);
    for (size_t i = 0; i < numbered.count; i++) {
        if (leads_up_to(&numbered.items[i], parts->count ? &parts->items[parts->count - 1] : NULL))
            VECTOR_PUSH(parts, numbered.items[i]);
        else
            free(numbered.items[i].path);
    }
    free(numbered.items);
    for (size_t i = 0; i < parts->count / 2; i++) {
        const struct part later = parts->items[i];
        parts->items[i] = parts->items[parts->count - 1 - i];
        parts->items[parts->count - 1 - i] = later;
    }
}

void parts_free(part_list *parts)
{
    for (size_t i = 0; i < parts->count; i++)
        free(parts->items[i].path);
    free(parts->items);
    *parts = (part_list){0};
}

/* A file has no seal if ibtop 0.1.0 rotated it, or the disk was full. */
bool part_is_from_rotation(const part_list *parts, size_t index)
{
    const struct part *part = &parts->items[index];
    if (part->seal != SEAL_ABSENT)
        return part->number && part->seal == SEAL_OWN_NAME;
    return index + 1 == parts->count || ends_where_next_begins(part, part + 1);
}

/* A name that something else has taken is passed over. */
char *parts_next_path(const char *path)
{
    part_list parts = {0};
    parts_list(path, &parts);
    uint64_t number = 0;
    for (size_t i = 0; i < parts.count; i++)
        if (parts.items[i].number < LEAST_DATE || parts.items[i].seal != SEAL_OTHER_NAME)
            number = LARGER(number, parts.items[i].number);
    parts_free(&parts);
    char *name = NULL;
    struct stat status;
    do {
        free(name);
        name = part_path(path, ++number);
    } while (lstat(name, &status) == 0);
    return name;
}
