#include "ibtop/source/keys.h"

#include <limits.h>
#include <string.h>
#include <strings.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "ibtop/base/files.h"
#include "ibtop/base/lines.h"
#include "ibtop/base/random.h"
#include "ibtop/base/text.h"
#include "ibtop/source/mad.h"

enum { FIRST_VENDOR_CLASS = 0x09, LAST_VENDOR_CLASS = 0x0a, LAST_PORT = 254 };

/* `neighbors` takes 45 bytes for each linked port. */
#define SIZE_LIMIT (64 * MEBIBYTE)

/* Keys by port GUID, or neighbours by `end_of`. Without any, `common` holds for all. */
struct table {
    struct index_map places;
    VECTOR(uint64_t) values;
    uint64_t common, digest;
    bool has_common;
};

struct key_file {
    char path[PATH_MAX]; /* "" for none */
    line_handler *take_line;
    uint64_t stamp; /* of the file as it was last read */
    struct table table;
};

struct keys {
    struct key_file m_keys, vs_keys, neighbors;
};

static uint64_t end_of(uint64_t port_guid, uint64_t number)
{
    return scramble(port_guid) + number;
}

static bool look_up(const struct table *table, uint64_t name, uint64_t *value)
{
    const uint32_t place = index_map_get(&table->places, name);
    *value = place == NO_INDEX ? table->common : table->values.items[place];
    return place != NO_INDEX || !table->values.count;
}

/* False if it is there already, with another value. */
static bool enter(struct table *table, uint64_t name, uint64_t value)
{
    const uint32_t place = index_map_get(&table->places, name);
    if (place != NO_INDEX)
        return table->values.items[place] == value;
    index_map_put(&table->places, name, (uint32_t)table->values.count);
    VECTOR_PUSH(&table->values, value);
    table->digest += scramble(scramble(name) + value);
    return true;
}

static void empty(struct table *table)
{
    index_map_free(&table->places);
    free(table->values.items);
    *table = (struct table){0};
}

static bool parse_guid(const char *text, uint64_t *guid)
{
    return strncasecmp(text, "0x", 2) == 0 && parse_unsigned(text, guid);
}

/* Ends the line's first word, and returns the rest up to a comment. */
static char *split_word(char *line)
{
    *strchrnul(line, '#') = '\0';
    strsep(&line, " \t");
    return line ? text_trim(line) : NULL;
}

static bool take_key(void *context, char *line, struct error *error)
{
    struct table *table = context;
    const char *second = split_word(line);
    const bool is_alone = !second || !*second;
    if (table->has_common || (is_alone && table->values.count))
        return FAIL(error, "the file must hold either one key, or a GUID and a key on each line");
    uint64_t guid, key;
    if (!is_alone && !parse_guid(line, &guid))
        return FAIL(error, "the line must start with a port's GUID, after 0x");
    if (!parse_unsigned(is_alone ? line : second, &key))
        return FAIL(error, "a key must end the line: one 64-bit number, in decimal or after 0x");
    if (!is_alone) /* GUID 0 stands for a port that nobody knows, which has no key */
        return !guid || enter(table, guid, key) ||
               FAIL(error, "an earlier line gives this GUID another key");
    table->has_common = true;
    table->common = key;
    table->digest = scramble(key);
    return true;
}

static bool parse_end(char *text, uint64_t *guid, uint64_t *number)
{
    char *colon = text ? strchr(text, ':') : NULL;
    if (!colon)
        return false;
    *colon = '\0';
    return parse_guid(text, guid) && parse_unsigned(colon + 1, number) && *number <= LAST_PORT;
}

static bool take_neighbor(void *context, char *line, struct error *error)
{
    char *second = split_word(line);
    uint64_t near, number, far, far_number;
    if (!parse_end(line, &near, &number) || !parse_end(second, &far, &far_number))
        return FAIL(error, "the line must hold the two ends of a cable, each as 0xGUID:PORT");
    return enter(context, end_of(near, number), far) ||
           FAIL(error, "an earlier line gives this port another neighbour");
}

/* 0 for what cannot be read again: a pipe, or a file that is away for a moment. */
static uint64_t stamp_of(const char *path)
{
    struct stat status;
    if (!*path || stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return 0;
    const uint64_t changed = (uint64_t)(status.st_ctim.tv_sec * SECOND + status.st_ctim.tv_nsec);
    return scramble(scramble(changed) + status.st_ino) + (uint64_t)status.st_size;
}

static bool load(struct key_file *file, struct error *error)
{
    struct table table = {0};
    file->stamp = stamp_of(file->path);
    const bool good =
        read_lines(file->path, SIZE_LIMIT, file->take_line, &table, error) &&
        (table.has_common || table.values.count ||
         FAIL(error, "%s holds no %s", file->path, file->take_line == take_key ? "key" : "cable"));
    empty(good ? &file->table : &table);
    if (good)
        file->table = table;
    return good;
}

static bool has_one_value(const struct table *table)
{
    for (size_t i = 1; i < table->values.count; i++)
        if (table->values.items[i] != table->values.items[0])
            return false;
    return true;
}

/* Beside the file of M_Keys, or beside the one that it is a link to. */
static bool find_neighbors(struct keys *keys)
{
    char real[PATH_MAX];
    const char *const paths[] = {realpath(keys->m_keys.path, real), keys->m_keys.path};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        if (!paths[i])
            continue;
        const char *slash = strrchr(paths[i], '/');
        if (file_may_exist(text_format(keys->neighbors.path, PATH_MAX, "%.*sneighbors",
                                       slash ? (int)(slash + 1 - paths[i]) : 0, paths[i])))
            return true;
    }
    return false;
}

/* A subnet manager lists every port even where all have one key, which needs no neighbours. */
static bool load_m_keys(struct keys *keys, struct error *error)
{
    struct table *table = &keys->m_keys.table;
    const struct table before = *table;
    *table = (struct table){0};
    bool good = load(&keys->m_keys, error);
    if (good && table->values.count && !keys->neighbors.table.values.count) {
        if (find_neighbors(keys)) {
            good = load(&keys->neighbors, error);
        } else if (has_one_value(table)) {
            const uint64_t key = table->values.items[0];
            empty(table);
            *table = (struct table){.common = key, .digest = scramble(key)};
        } else {
            good = FAIL(error,
                        "%s has a key for each port, so it needs the subnet manager's file "
                        "'neighbors' beside it",
                        keys->m_keys.path);
        }
    }
    struct table spent = good ? before : *table;
    *table = good ? *table : before;
    empty(&spent);
    return good;
}

struct keys *keys_open(uint64_t m_key, const char *m_key_file, const char *vs_key_file,
                       struct error *error)
{
    if (m_key || m_key_file || vs_key_file)
        setrlimit(RLIMIT_CORE, &(struct rlimit){0}); /* a core would hold the keys */
    struct keys *keys = allocate(1, sizeof *keys);
    keys->m_keys.take_line = keys->vs_keys.take_line = take_key;
    keys->neighbors.take_line = take_neighbor;
    keys->m_keys.table.common = m_key;
    text_format(keys->m_keys.path, PATH_MAX, "%s", m_key_file ? m_key_file : "");
    text_format(keys->vs_keys.path, PATH_MAX, "%s", vs_key_file ? vs_key_file : "");
    if ((!m_key_file || load_m_keys(keys, error)) && (!vs_key_file || load(&keys->vs_keys, error)))
        return keys;
    keys_free(keys);
    return NULL;
}

void keys_free(struct keys *keys)
{
    if (!keys)
        return;
    empty(&keys->m_keys.table);
    empty(&keys->vs_keys.table);
    empty(&keys->neighbors.table);
    free(keys);
}

void keys_refresh(struct keys *keys)
{
    if (!keys)
        return;
    struct key_file *const files[] = {&keys->neighbors, &keys->m_keys, &keys->vs_keys};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        struct error error;
        const uint64_t stamp = stamp_of(files[i]->path);
        if (stamp && stamp != files[i]->stamp &&
            !(files[i] == &keys->m_keys ? load_m_keys(keys, &error) : load(files[i], &error)))
            complain("%s; what it held before stays in use", error.text);
    }
}

uint64_t keys_edition(const struct keys *keys)
{
    return keys ? keys->m_keys.table.digest + keys->neighbors.table.digest : 0;
}

bool keys_find(const struct keys *keys, uint8_t mad_class, uint64_t port_guid, uint64_t *key)
{
    *key = 0;
    if (keys && mad_class == MAD_CLASS_SUBNET)
        return look_up(&keys->m_keys.table, port_guid, key);
    if (keys && mad_class >= FIRST_VENDOR_CLASS && mad_class <= LAST_VENDOR_CLASS)
        return look_up(&keys->vs_keys.table, port_guid, key);
    return true;
}

bool keys_are_per_port(const struct keys *keys)
{
    return keys && keys->m_keys.table.values.count;
}

uint64_t keys_neighbor(const struct keys *keys, uint64_t port_guid, unsigned number)
{
    uint64_t far = 0;
    if (keys)
        look_up(&keys->neighbors.table, end_of(port_guid, number), &far);
    return far;
}

void keys_add_m_key(struct keys *keys, uint64_t port_guid, uint64_t key)
{
    enter(&keys->m_keys.table, port_guid, key);
}

void keys_add_neighbor(struct keys *keys, uint64_t port_guid, unsigned number, uint64_t far_guid)
{
    enter(&keys->neighbors.table, end_of(port_guid, number), far_guid);
}
