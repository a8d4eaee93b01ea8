/* Reads lines of JOB USER HOSTLIST, or any table of squeue's by its header. */
#include <string.h>
#include <time.h>

#include "ibtop/base/lines.h"
#include "ibtop/base/text.h"
#include "ibtop/model/hostlist.h"
#include "ibtop/source/site_files.h"

enum field { ID, USER, HOSTS, STATE, NAME, FIELDS };

typedef VECTOR(char *) word_vector;

struct reader {
    struct job_list *jobs;
    size_t columns;        /* of the header; 0 without one */
    size_t places[FIELDS]; /* of their columns, or NO_INDEX */
    word_vector words;
};

static enum field field_titled(const char *title)
{
    static const char *const titles[FIELDS][4] = {
        [ID] = {"JOBID", "JOB"},
        [USER] = {"USER"},
        [HOSTS] = {"NODELIST", "NODELIST(REASON)", "HOSTLIST"},
        [STATE] = {"ST", "STATE"},
        [NAME] = {"NAME"},
    };
    for (enum field field = 0; field < FIELDS; field++)
        for (const char *const *known = titles[field]; *known; known++)
            if (strcasecmp(title, *known) == 0)
                return field;
    return FIELDS;
}

static void split_words(char *line, word_vector *words)
{
    words->count = 0;
    char *rest;
    for (char *word = strtok_r(line, " \t", &rest); word; word = strtok_r(NULL, " \t", &rest))
        VECTOR_PUSH(words, word);
}

/* It has the title of the jobs' ids, and another. */
static bool is_header(const word_vector *words)
{
    unsigned titles = 0;
    for (size_t i = 0; i < words->count; i++)
        titles |= 1U << field_titled(words->items[i]);
    titles &= ~(1U << FIELDS);
    return titles & 1U << ID && titles != 1U << ID;
}

static bool take_header(struct reader *reader, struct error *error)
{
    reader->columns = reader->words.count;
    for (enum field field = 0; field < FIELDS; field++)
        reader->places[field] = NO_INDEX;
    for (size_t place = reader->columns; place-- > 0;)
        if (field_titled(reader->words.items[place]) != FIELDS)
            reader->places[field_titled(reader->words.items[place])] = place;
    return (reader->places[USER] != NO_INDEX && reader->places[HOSTS] != NO_INDEX) ||
           FAIL(error, "squeue's header lacks the column %s: use squeue -t R -o '%%i %%u %%N'",
                reader->places[USER] == NO_INDEX ? "USER" : "NODELIST");
}

static bool add_job(struct job_list *jobs, const char *id, const char *user, const char *hosts,
                    struct error *error)
{
    if (strlen(id) >= JOB_WORD_SIZE || strlen(user) >= JOB_WORD_SIZE)
        return FAIL(error, "a job or user has more than %d bytes", JOB_WORD_SIZE - 1);
    /* Each of squeue's own tables has a time in it, and no host's name has a colon. */
    if (!*hosts || strpbrk(hosts, ":("))
        return FAIL(error, "expected JOB USER HOSTLIST, as in 4711 ada gpu-[001-004], or what "
                           "squeue prints with its header");
    if (!hostlist_each(hosts, NULL, NULL, error))
        return false;
    job_list_add(jobs, id, user, hosts);
    return true;
}

static bool take_plain_job(struct job_list *jobs, char *line, struct error *error)
{
    char *rest;
    line[strcspn(line, "#")] = '\0';
    const char *id = strtok_r(line, " \t", &rest);
    const char *user = strtok_r(NULL, " \t", &rest);
    return add_job(jobs, id, user ? user : "", user ? text_trim(rest) : "", error);
}

/* The words that a row has beyond its columns are in the job's name. */
static const char *word_for(const struct reader *reader, enum field field)
{
    size_t place = reader->places[field];
    if (place != NO_INDEX && place > reader->places[NAME] && reader->words.count > reader->columns)
        place += reader->words.count - reader->columns;
    return place < reader->words.count ? reader->words.items[place] : "";
}

static bool take_row(struct reader *reader, bool has_reason, struct error *error)
{
    const char *state = word_for(reader, STATE);
    const bool is_whole =
        reader->words.count == reader->columns ||
        (reader->words.count > reader->columns && reader->places[NAME] != NO_INDEX);
    const bool lacks_hosts =
        reader->words.count + 1 == reader->columns && reader->places[HOSTS] == reader->words.count;
    const bool runs = !*state || strcasecmp(state, "R") == 0 || strcasecmp(state, "RUNNING") == 0;
    if (has_reason || (is_whole && !runs) || (lacks_hosts && (!*state || !runs)))
        return true;
    if (!is_whole)
        return FAIL(error, "the line has %zu words, and the header %zu", reader->words.count,
                    reader->columns);
    return add_job(reader->jobs, word_for(reader, ID), word_for(reader, USER),
                   word_for(reader, HOSTS), error);
}

static bool take_line(void *context, char *line, struct error *error)
{
    struct reader *reader = context;
    if (strptime(line, "%a %b %d %T %Y", &(struct tm){0})) /* squeue -l starts with the time */
        return true;
    /* A job that waits has its reason, in brackets, in the place of its hosts. */
    const bool has_reason = line[strlen(line) - 1] == ')' && strstr(line, " (") &&
                            reader->places[HOSTS] + 1 == reader->columns;
    char *copy = duplicate_text(line);
    split_words(copy, &reader->words);
    bool good;
    if (reader->columns)
        good = take_row(reader, has_reason, error);
    else if (is_header(&reader->words))
        good = take_header(reader, error);
    else
        good = take_plain_job(reader->jobs, line, error);
    free(copy);
    return good;
}

struct job_list *parse_jobs(const char *origin, char *text, struct error *error)
{
    struct reader reader = {job_list_create()};
    const bool good = split_lines(origin, text, take_line, &reader, error);
    free(reader.words.items);
    if (good)
        return reader.jobs;
    job_list_release(reader.jobs);
    return NULL;
}

struct job_list *read_jobs(const char *path, struct error *error)
{
    char *text = read_text_file(path, JOBS_SIZE_LIMIT, error);
    struct job_list *jobs = text ? parse_jobs(path, text, error) : NULL;
    free(text);
    return jobs;
}
