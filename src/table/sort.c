/* Each row's cell becomes one 64-bit key, once, and a radix sort orders the keys. */
#include "sort.h"

#include <math.h>
#include <string.h>

#include "ibtop/base/text.h"

/* What a key holds. Rows of one kind stay together, in this order. */
enum key_kind { KEY_REAL, KEY_INTEGER, KEY_RANK, KEY_TEXT, KEY_EMPTY };

enum { DIGIT_BITS = 11, DIGIT_VALUES = 1 << DIGIT_BITS, KEY_DIGITS = 6 };

struct entry {
    uint64_t key;
    uint32_t index; /* of the row */
    uint32_t kind;  /* enum key_kind */
};

/* The distinct texts of a column. */
struct dictionary {
    VECTOR(char *) texts;
    struct index_map by_hash;
};

static uint32_t dictionary_add(struct dictionary *dictionary, const char *text)
{
    for (uint64_t hash = hash_text(text);; hash++) {
        const uint32_t found = index_map_get(&dictionary->by_hash, hash);
        if (found >= dictionary->texts.count) {
            index_map_put(&dictionary->by_hash, hash, (uint32_t)dictionary->texts.count);
            VECTOR_PUSH(&dictionary->texts, duplicate_text(text));
            return (uint32_t)dictionary->texts.count - 1;
        }
        if (strcmp(dictionary->texts.items[found], text) == 0)
            return found;
    }
}

static int compare_texts(const void *left, const void *right, void *context)
{
    char *const *texts = context;
    return text_compare_natural(texts[*(const uint32_t *)left], texts[*(const uint32_t *)right]);
}

/* Turns keys that number the dictionary's texts into their places in natural order. */
static void rank_texts(const struct dictionary *dictionary, struct entry *entries, size_t count)
{
    const size_t distinct = dictionary->texts.count;
    uint32_t *order = allocate(2 * distinct, sizeof *order);
    uint32_t *ranks = order + distinct;
    for (uint32_t i = 0; i < distinct; i++)
        order[i] = i;
    qsort_r(order, distinct, sizeof *order, compare_texts, dictionary->texts.items);
    for (uint32_t i = 0; i < distinct; i++)
        ranks[order[i]] = i;
    for (size_t i = 0; i < count; i++)
        if (entries[i].kind == KEY_TEXT)
            entries[i].key = ranks[entries[i].key];
    free(order);
}

static void dictionary_free(struct dictionary *dictionary)
{
    for (size_t i = 0; i < dictionary->texts.count; i++)
        free(dictionary->texts.items[i]);
    free(dictionary->texts.items);
    index_map_free(&dictionary->by_hash);
}

/* Bits that compare as the numbers do. */
static struct entry real_entry(double value)
{
    const uint64_t sign = (uint64_t)1 << 63;
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    if (isnan(value))
        return (struct entry){.kind = KEY_EMPTY};
    return (struct entry){.key = value < 0 ? ~bits : bits | sign, .kind = KEY_REAL};
}

static struct entry cell_entry(const struct scene *scene, const struct query *query, struct row row,
                               struct dictionary *dictionary)
{
    struct cell cell;
    table_cell(query->sort, scene, row, &cell);
    if (cell.kind == CELL_EMPTY || ((cell.at_least || cell.at_most) && query->exported))
        return (struct entry){.kind = KEY_EMPTY};
    if (cell.kind == CELL_TEXT)
        return (struct entry){.key = dictionary_add(dictionary, cell.text), .kind = KEY_TEXT};
    if (cell.kind == CELL_REAL)
        return real_entry(cell.real);
    return (struct entry){.key = cell.integer, .kind = KEY_INTEGER};
}

static struct entry row_entry(const struct view *view, const struct scene *scene,
                              const struct query *query, struct row row,
                              struct dictionary *dictionary)
{
    if (!query->sort)
        return real_entry(view->badness(scene, row));
    if (!query->sort->rank)
        return cell_entry(scene, query, row, dictionary);
    const uint64_t rank = query->sort->rank(scene, row, query->sort->argument);
    return rank == NO_RANK ? (struct entry){.kind = KEY_EMPTY}
                           : (struct entry){.key = rank, .kind = KEY_RANK};
}

/* Leaves keys that sort smallest first. Integers stay exact unless the column also has reals. */
static void orient_keys(const struct query *query, bool has_reals, struct entry *entries,
                        size_t count)
{
    const bool largest_first = !query->sort || query->sort->unit != UNIT_ID;
    for (struct entry *entry = entries; entry < entries + count; entry++) {
        if (entry->kind == KEY_INTEGER && has_reals)
            *entry = (struct entry){real_entry((double)entry->key).key, entry->index, KEY_REAL};
        if ((entry->kind <= KEY_INTEGER && largest_first) != query->reverse)
            entry->key = ~entry->key;
    }
}

static void extract_keys(const struct view *view, const struct scene *scene,
                         const struct query *query, const row_list *rows, struct entry *entries)
{
    struct dictionary dictionary = {0};
    bool has_reals = false;
    for (uint32_t i = 0; i < rows->count; i++) {
        entries[i] = row_entry(view, scene, query, rows->items[i], &dictionary);
        entries[i].index = i;
        has_reals |= entries[i].kind == KEY_REAL;
    }
    if (dictionary.texts.count)
        rank_texts(&dictionary, entries, rows->count);
    dictionary_free(&dictionary);
    orient_keys(query, has_reals, entries, rows->count);
}

/* The kind is the most significant digit. */
static size_t digit_of(const struct entry *entry, unsigned place)
{
    return place == KEY_DIGITS ? entry->kind : (entry->key >> place * DIGIT_BITS) % DIGIT_VALUES;
}

static void sort_by_digit(const struct entry *from, struct entry *to, size_t count, unsigned place)
{
    uint32_t starts[DIGIT_VALUES + 1] = {0};
    for (size_t i = 0; i < count; i++)
        starts[digit_of(&from[i], place) + 1]++;
    for (size_t digit = 1; digit < DIGIT_VALUES; digit++)
        starts[digit] += starts[digit - 1];
    for (size_t i = 0; i < count; i++)
        to[starts[digit_of(&from[i], place)]++] = from[i];
}

/* Whether the entries differ in each digit, as an entry that has those bits set. */
static struct entry differences(const struct entry *entries, size_t count)
{
    struct entry bits = {0};
    for (size_t i = 1; i < count; i++) {
        bits.key |= entries[i].key ^ entries->key;
        bits.kind |= entries[i].kind ^ entries->kind;
    }
    return bits;
}

/* Kept from one sort to the next, because fresh pages of memory cost more than the sorting. */
static struct entry *workspace(size_t count)
{
    static VECTOR(struct entry) entries;
    return VECTOR_RESERVE(&entries, count);
}

void sort_rows(const struct view *view, const struct scene *scene, const struct query *query,
               row_list *rows)
{
    const size_t count = rows->count;
    if (count < 2)
        return;
    struct entry *sorted = workspace(2 * count), *spare = sorted + count;
    extract_keys(view, scene, query, rows, sorted);
    const struct entry differing = differences(sorted, count);
    for (unsigned place = 0; place <= KEY_DIGITS; place++) {
        if (!digit_of(&differing, place))
            continue;
        struct entry *before = sorted;
        sort_by_digit(before, spare, count, place);
        sorted = spare;
        spare = before;
    }
    struct row *unsorted = memcpy(spare, rows->items, count * sizeof *rows->items);
    for (size_t i = 0; i < count; i++)
        rows->items[i] = unsorted[sorted[i].index];
}
