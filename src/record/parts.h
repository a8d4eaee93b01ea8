/* The files of a recording: FILE is the newest, and FILE.000001 the first that was rotated away. */
#pragma once

#include "frame.h"

/* Rotation ends a file with a frame that holds its new name, so that a copy can be told from it. */
enum seal { SEAL_OWN_NAME, SEAL_ABSENT, SEAL_OTHER_NAME };

struct part {
    char *path;
    uint64_t number; /* 0 for FILE itself */
    enum seal seal;
    struct frame first;
};

typedef VECTOR(struct part) part_list;

/* Replaces the list with the files that lead up to FILE, and FILE if it holds a frame. */
void parts_list(const char *path, part_list *parts);
void parts_free(part_list *parts);
/* Whether it is certain that rotation gave this file its name. Only then may it be deleted. */
bool part_is_from_rotation(const part_list *parts, size_t index);
/* Where rotation moves FILE next. Free it. */
char *parts_next_path(const char *path);
/* Replaces `out` with the seal of the file that ends with this frame, and is to get this path. */
void part_pack_seal(struct frame_header last, const char *path, byte_list *out);

/* The path that its symbolic links lead to, which need not exist. Free it. */
char *follow_links(const char *path);
/* Never waits, even for a pipe. Negative on failure. */
int part_open(const char *path);
bool path_first_frame(const char *path, struct frame *first);
struct frame part_last_frame(const struct part *part);
