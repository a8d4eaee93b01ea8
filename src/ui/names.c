#include "ibtop/ui/names.h"

#include <string.h>
#include <wctype.h>

#include "ibtop/base/text.h"

enum {
    MOST_CHARACTERS = SHORT_NAME_SIZE,
    LONGEST_TAIL = 12,
    /* A run of so many letters is a word even where digits touch it, and worth showing in part. */
    LETTERS_OF_A_WORD = 4,
};

/* How a word compares with those of the neighbours. The lowest is dropped first. */
enum worth { SHARED, VARYING, TELLING };

struct word {
    int start, end;
    enum worth worth;
};

/* "R07-POD2-IBLEAF-03-01/17" has five words, and the tail "/17". */
struct name {
    wchar_t characters[MOST_CHARACTERS];
    int length, tail;
    struct word words[MOST_CHARACTERS];
    int word_count;
    bool tells[MOST_CHARACTERS]; /* it is the first that differs from some neighbour's */
    bool dropped[MOST_CHARACTERS];
};

static bool is_letter(wchar_t character)
{
    return iswalpha((wint_t)character) || character > L'▟';
}

static bool is_digit(wchar_t character)
{
    return character >= '0' && character <= '9';
}

static bool is_separator(wchar_t character)
{
    return !is_letter(character) && !is_digit(character);
}

/* The port's number, and before it an adapter's device or the GUID that tells namesakes apart. */
static int find_tail(const struct name *name)
{
    const wchar_t *text = name->characters;
    int port = name->length;
    while (port > 0 && is_digit(text[port - 1]))
        port--;
    port = port > 0 && port < name->length && text[port - 1] == '/' ? port - 1 : name->length;
    bool is_number = false;
    for (int at = port - 1; at > 0 && name->length - at <= LONGEST_TAIL + 1; at--) {
        if (text[at] == ' ')
            return is_number && !is_separator(text[at - 1]) ? at + 1 : port;
        is_number |= is_digit(text[at]) || text[at] == '#';
    }
    return port;
}

static int letters_from(const struct name *name, int start)
{
    int end = start;
    while (end < name->tail && is_letter(name->characters[end]))
        end++;
    return end - start;
}

static int end_of_word(const struct name *name, int start)
{
    if (letters_from(name, start) >= LETTERS_OF_A_WORD)
        return start + letters_from(name, start);
    int end = start + 1;
    while (end < name->tail && !is_separator(name->characters[end]) &&
           letters_from(name, end) < LETTERS_OF_A_WORD)
        end++;
    return end;
}

static void parse(struct name *name, const char *text)
{
    name->length = name->word_count = 0;
    while (*text && name->length < MOST_CHARACTERS)
        name->characters[name->length++] = text_next(&text);
    name->tail = find_tail(name);
    for (int at = 0; at < name->tail;) {
        const int end = is_separator(name->characters[at]) ? at + 1 : end_of_word(name, at);
        if (!is_separator(name->characters[at]))
            name->words[name->word_count++] = (struct word){at, end, SHARED};
        at = end;
    }
}

static bool words_differ(const struct name *name, const struct name *other, int index)
{
    const struct word *own = &name->words[index], *theirs = &other->words[index];
    return own->end - own->start != theirs->end - theirs->start ||
           wmemcmp(&name->characters[own->start], &other->characters[theirs->start],
                   (size_t)(own->end - own->start)) != 0;
}

static void compare(struct name *name, const struct name *other)
{
    int first = 0;
    while (first < SMALLER(name->tail, other->length) &&
           name->characters[first] == other->characters[first])
        first++;
    if (first < name->tail)
        name->tells[first] = true;
    for (int i = 0; i < name->word_count; i++) {
        struct word *word = &name->words[i];
        if (first >= word->start && first < word->end)
            word->worth = TELLING;
        else if (name->word_count == other->word_count && words_differ(name, other, i))
            word->worth = LARGER(word->worth, VARYING);
    }
}

/* Each run that was dropped shows as an ellipsis. 0 for nothing. */
static wchar_t shown_at(const struct name *name, int at)
{
    if (!name->dropped[at])
        return name->characters[at];
    return at && name->dropped[at - 1] ? 0 : L'…';
}

static int width_of(const struct name *name)
{
    int width = 0;
    for (int at = 0; at < name->length; at++)
        width += shown_at(name, at) ? text_character_width(shown_at(name, at)) : 0;
    return width;
}

/* With the separators around it. The end of a word of letters stays if there is room for it. */
static void drop_word(struct name *name, const struct word *word, int width)
{
    int start = word->start, end = word->end;
    while (start > name->words[0].start && is_separator(name->characters[start - 1]))
        start--;
    while (end < name->tail && is_separator(name->characters[end]))
        end++;
    const bool may_stay = letters_from(name, word->start) == word->end - word->start;
    for (int at = start; at < end; at++) {
        name->dropped[at] = true;
        if (may_stay && at >= word->start && word->end - at > LETTERS_OF_A_WORD &&
            width_of(name) <= width)
            return;
    }
}

/* The middle goes first. Of the ends a number is the more specific, and else the first word. */
static int word_in_turn(const struct name *name, int turn)
{
    const int last = name->word_count - 1;
    if (turn < last - 1)
        return turn + 1;
    const struct word *word = &name->words[last];
    const bool keeps_last = letters_from(name, word->start) < word->end - word->start;
    return (turn == last) == keeps_last ? last : 0;
}

static void drop_until_it_fits(struct name *name, int width)
{
    for (enum worth worth = SHARED; worth < TELLING; worth++)
        for (int turn = 0; turn < name->word_count && width_of(name) > width; turn++) {
            const struct word *word = &name->words[word_in_turn(name, turn)];
            if (word->worth == worth && name->word_count > 1)
                drop_word(name, word, width);
        }
    for (int at = 0; at < name->tail && width_of(name) > width; at++)
        name->dropped[at] |= !name->tells[at];
    for (int at = 0; at < name->length && width_of(name) > width; at++)
        name->dropped[at] = true;
}

struct short_name name_shortened(const char *text, int width, const name_list *neighbours)
{
    struct short_name result = {""};
    if (text_width(text) <= width) {
        text_format(result.text, sizeof result.text, "%s", text);
        return result;
    }
    struct name name = {0}, other;
    parse(&name, text);
    for (size_t i = 0; neighbours && i < neighbours->count; i++) {
        parse(&other, neighbours->items[i].text);
        compare(&name, &other);
    }
    /* So that a switch reads the same beside port 8 as beside port 34. */
    const bool has_short_port = name.length - name.tail == 2 && name.characters[name.tail] == '/';
    drop_until_it_fits(&name, width - has_short_port);
    for (int at = 0; at < name.length; at++)
        if (shown_at(&name, at))
            text_append_character(result.text, sizeof result.text, shown_at(&name, at));
    return result;
}
