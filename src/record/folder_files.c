#include "folder_files.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ibtop/base/text.h"
#include "parts.h"

enum { MOST_FILES = 1 << 16, ROTATION_DIGITS = 6 };

void folder_files_notify(struct folder_files *files, const char *format, ...)
{
    struct error raw, clean;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(raw.text, sizeof raw.text, format, arguments);
    va_end(arguments);
    text_clean(clean.text, sizeof clean.text, raw.text, sizeof raw.text);
    VECTOR_PUSH(&files->notices, duplicate_text(clean.text));
}

static void forget_notices(struct folder_files *files)
{
    while (files->notices.count)
        free(files->notices.items[--files->notices.count]);
    files->notices_taken = 0;
}

const char *folder_files_take_notice(struct folder_files *files)
{
    if (files->notices_taken < files->notices.count)
        return files->notices.items[files->notices_taken++];
    forget_notices(files);
    return NULL;
}

void folder_files_give_up(struct folder_files *files, struct folder_file *file, const char *why)
{
    folder_files_notify(files, "%s is left out: %s", file->path, why);
    reader_close(file->reader);
    file->reader = NULL;
    file->has_samples = false;
    file->next_wall = NEVER;
}

/* NULL if it is, or may become, a recording. */
static const char *flaw_of(const char *path)
{
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return "it is not a regular file";
    const int file = part_open(path);
    if (file < 0)
        return strerror(errno);
    struct frame first;
    const bool is_recording = frame_starts_file(file) || frame_find(file, 0, 1 << 20, &first);
    close(file);
    return is_recording ? NULL : "it is not a recording";
}

static void add_file(struct folder_files *files, const char *name, bool is_rotated)
{
    char path[PATH_MAX];
    if (index_map_get(&files->by_name, hash_text(name)) != NO_INDEX)
        return;
    index_map_put(&files->by_name, hash_text(name), (uint32_t)files->all.count);
    text_format(path, sizeof path, "%s/%s", files->path, name);
    VECTOR_PUSH(&files->all, (struct folder_file){duplicate_text(path)});
    struct folder_file *file = &files->all.items[files->all.count - 1];
    const char *flaw = is_rotated ? NULL : flaw_of(path);
    if (flaw)
        folder_files_give_up(files, file, flaw);
    else
        file->reader = file_reader_open(path, is_rotated, files->follows);
}

/* Cuts the number off the name of a rotated file. */
static bool cut_rotation(char *name)
{
    char *dot = strrchr(name, '.');
    const size_t digits = dot ? strspn(dot + 1, "0123456789") : 0;
    if (digits != ROTATION_DIGITS || dot[1] != '0' || dot[1 + digits])
        return false;
    *dot = '\0';
    return true;
}

static int is_visible(const struct dirent *entry)
{
    return *entry->d_name != '.';
}

bool folder_files_list(struct folder_files *files, struct error *error)
{
    struct dirent **entries;
    const int count = scandir(files->path, &entries, is_visible, versionsort);
    if (count < 0)
        return FAIL(error, "cannot read %s: %s", files->path, strerror(errno));
    struct index_map rotated = {0};
    for (int i = 0; i < count; i++)
        if (cut_rotation(entries[i]->d_name))
            index_map_put(&rotated, hash_text(entries[i]->d_name), 0);
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        if (count <= MOST_FILES)
            add_file(files, name, index_map_get(&rotated, hash_text(name)) != NO_INDEX);
        free(entries[i]);
    }
    free((void *)entries);
    index_map_free(&rotated);
    return count <= MOST_FILES ||
           FAIL(error, "%s has over %d files: give each job a folder", files->path, MOST_FILES);
}

void folder_files_measure(struct folder_files *files)
{
    for (size_t i = 0; i < files->all.count; i++) {
        struct folder_file *file = &files->all.items[i];
        if (!file->reader)
            continue;
        file->has_samples = reader_extent(file->reader, &file->first, &file->last);
        if (!file->has_samples && !files->follows)
            folder_files_give_up(files, file, "it holds no whole sample");
    }
}

void folder_files_free(struct folder_files *files)
{
    for (size_t i = 0; i < files->all.count; i++) {
        reader_close(files->all.items[i].reader);
        free(files->all.items[i].path);
    }
    forget_notices(files);
    free((void *)files->notices.items);
    free(files->all.items);
    index_map_free(&files->by_name);
    free(files->path);
}
