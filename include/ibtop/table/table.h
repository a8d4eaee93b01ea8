/* A view is rows and a table of columns. The screen and every export are drawn from these. */
#pragma once

#include "ibtop/model/interest.h"
#include "ibtop/model/model.h"

struct diagnosis;

/* All that a view may look at. */
struct scene {
    const struct model *model;
    const struct diagnosis *diagnosis;
    const struct model *zero; /* an earlier one that the screen counts from, or NULL */
};

/* What a row is about. It stays the same from one interval to the next. */
struct row {
    uint32_t subject; /* a port, a node, …: the view says which */
    uint32_t part;    /* a lane, a counter, or 0 */
};

typedef VECTOR(struct row) row_list;

enum health { HEALTH_FINE, HEALTH_UNKNOWN, HEALTH_NOTE, HEALTH_WARNING, HEALTH_CRITICAL };

enum cell_kind { CELL_EMPTY, CELL_TEXT, CELL_INTEGER, CELL_REAL };

enum { CELL_TEXT_SIZE = 1024 };

struct cell {
    enum cell_kind kind;
    enum status status; /* why it is empty, for the screen */
    bool at_least; /* the number is a lower bound: the screen marks it, exports leave it empty */
    bool at_most;  /* likewise an upper bound */
    uint64_t integer;
    double real;
    char text[CELL_TEXT_SIZE];
};

/* How the screen writes a value. Exports never scale. */
enum unit {
    UNIT_TEXT,
    UNIT_ID,    /* a number that names something: never scaled, and sorted smallest first */
    UNIT_COUNT, /* 12.3k */
    UNIT_BYTES, /* 12.3 MB */
    UNIT_GBPS,
    UNIT_SHARE,  /* 0.25 is 25% */
    UNIT_RATIO,  /* 2.0e-9; exports have an exponent too */
    UNIT_TENTHS, /* -3.1 */
    UNIT_SECONDS,
    UNIT_MICROSECONDS,
    UNIT_TIME, /* integer nanoseconds since 1970: ISO 8601 in exports, the local time on screen */
};

struct column {
    const char *name;    /* for scripts */
    const char *title;   /* on screen */
    const char *meaning; /* for help and the manual */
    /* Gets an empty cell. */
    void (*fill)(const struct scene *scene, struct row row, int argument, struct cell *cell);
    int argument;
    enum unit unit;
    bool in_batch;    /* printed by default */
    uint8_t priority; /* on screen 1 always stays, greater ones drop out first; 0 is not shown */
    uint8_t width;    /* on screen; the least, for text that stretches */
    bool stretches;
    bool is_guid; /* a short filter would match it by chance, so it is searched only by long ones */
    bool is_name; /* of a node, a port or a host: the screen shortens it in the middle */
    bool is_advice; /* it speaks of other things than its row, so the screen does not search it */
    /* Optional: stands for a text cell, in order and one rank to a text. NO_RANK sorts last. */
    uint64_t (*rank)(const struct scene *scene, struct row row, int argument);
    /* Optional: false spares a search the cells of this column. */
    bool (*may_contain)(const struct scene *scene, const char *text);
};

#define NO_RANK UINT64_MAX

typedef VECTOR(const struct column *) column_list;

struct view {
    const char *name;
    const char *meaning;          /* what a row is */
    const struct column *columns; /* without `time`, which every export puts first */
    size_t column_count;
    void (*list)(const struct scene *scene, row_list *rows);

    /* The rest may be left out. */
    /* Larger is worse: the order on screen until a column is chosen. */
    double (*badness)(const struct scene *scene, struct row row);
    enum health (*health)(const struct scene *scene, struct row row);
    bool (*is_nonzero)(const struct scene *scene, struct row row);
    /* The fabric port that the row opens onto, or NO_INDEX. */
    uint32_t (*port_of)(const struct scene *scene, struct row row);
    uint32_t attributes; /* optional attributes that batch reads on every port */
    enum route_need route_need;
    bool is_local;      /* about this host, so it needs no fabric */
    bool shows_quality; /* so batch waits for the first pass over it */
    bool shows_jobs;
    bool shows_queue_pairs; /* so its rows are old in a sample that repeats them */
    /* Why it cannot be read at all, or "". */
    const char *(*problem)(const struct model *model);
};

/* For a view's initialiser. */
#define COLUMNS(array) .columns = (array), .column_count = COUNT_OF(array)

/* NULL-terminated. */
extern const struct view *const views[];

/* The error lists the choices. */
const struct view *view_named(const char *name, struct error *error);
const struct column *column_named(const struct view *view, const char *name, struct error *error);

/* Which rows, in which order. */
struct query {
    const struct column *sort; /* NULL for the view's own order */
    bool worst_first;          /* without `sort`, order by badness */
    bool reverse;
    bool nonzero;
    const char *filter; /* NULL, or text that a text cell contains, in either letter case */
    const struct condition *where; /* or NULL */
    size_t top;                    /* 0 for all */
    /* For an export: the filter searches these too, and lower bounds sort as empty cells. */
    const column_list *exported;
};

/* Replaces the list's rows. Empty cells sort last either way. */
void table_select(const struct view *view, const struct scene *scene, const struct query *query,
                  row_list *rows);
/* Sorts and filters rows that the caller has listed. */
void table_refine(const struct view *view, const struct scene *scene, const struct query *query,
                  row_list *rows);
/* The nearest row with the text, from `from` in steps of 1 or -1, wrapping; else the count. */
size_t table_find(const struct view *view, const struct scene *scene, const row_list *rows,
                  const char *text, size_t from, int step);
void table_cell(const struct column *column, const struct scene *scene, struct row row,
                struct cell *cell);
/* Whether it is a text that contains this one, in either letter case. */
bool cell_contains(const struct cell *cell, const char *text);

/* For `fill`. An unknown count, or NAN, leaves the cell empty. */
void cell_text(struct cell *cell, const char *text);
void cell_format(struct cell *cell, const char *format, ...) PRINTF_LIKE(2, 3);
void cell_integer(struct cell *cell, uint64_t value);
void cell_count(struct cell *cell, struct count count);
void cell_real(struct cell *cell, double value);
void cell_guid(struct cell *cell, uint64_t guid);
void cell_time(struct cell *cell, nanoseconds wall);
