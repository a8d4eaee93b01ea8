#include "ibtop/model/schema.h"

#include <string.h>

#include "ibtop/base/text.h"

static const struct {
    enum counter counter, guide, mirror;
} kinships[] = {
    {XMIT_DATA, COUNTER_COUNT, RCV_DATA},           {RCV_DATA, COUNTER_COUNT, XMIT_DATA},
    {XMIT_PACKETS, XMIT_DATA, RCV_PACKETS},         {RCV_PACKETS, RCV_DATA, XMIT_PACKETS},
    {XMIT_UNICAST, XMIT_PACKETS, RCV_UNICAST},      {RCV_UNICAST, RCV_PACKETS, XMIT_UNICAST},
    {XMIT_MULTICAST, COUNTER_COUNT, RCV_MULTICAST}, {RCV_MULTICAST, COUNTER_COUNT, XMIT_MULTICAST},
};

static uint32_t field_of(const struct attribute_info *attribute, enum counter counter)
{
    for (uint32_t field = 0; field < attribute->field_count; field++)
        if (attribute->fields[field].counter == counter)
            return field;
    return NO_INDEX;
}

static struct schema_field describe_field(const struct attribute_info *attribute, uint32_t index)
{
    const struct field_info *info = &attribute->fields[index];
    struct schema_field field = {
        .bits = info->bits, .guide = NO_INDEX, .mirror = NO_INDEX, .ours = index};
    text_format(field.counter, sizeof field.counter, "%s", counters[info->counter].name);
    for (size_t i = 0; i < COUNT_OF(kinships); i++) {
        if (kinships[i].counter != info->counter)
            continue;
        const uint32_t guide = field_of(attribute, kinships[i].guide);
        field.guide = guide < index ? guide : NO_INDEX;
        field.mirror = field_of(attribute, kinships[i].mirror);
    }
    return field;
}

void schema_describe_ours(struct schema *schema)
{
    schema->attribute_count = ATTRIBUTE_COUNT;
    schema->field_count = 0;
    for (uint32_t ours = 0; ours < ATTRIBUTE_COUNT; ours++) {
        const struct attribute_info *info = &attributes[ours];
        struct schema_attribute *attribute = &schema->attributes[ours];
        *attribute = (struct schema_attribute){.first_field = (uint32_t)schema->field_count,
                                               .field_count = info->field_count,
                                               .ours = ours};
        text_format(attribute->name, sizeof attribute->name, "%s", info->name);
        for (uint32_t field = 0; field < info->field_count; field++)
            schema->fields[schema->field_count++] = describe_field(info, field);
    }
}

static uint32_t attribute_named(const char *name)
{
    for (uint32_t attribute = 0; attribute < ATTRIBUTE_COUNT; attribute++)
        if (strcmp(attributes[attribute].name, name) == 0)
            return attribute;
    return NO_INDEX;
}

/* A counter of another width would stick at another limit, so it is not the one that we know. */
static uint32_t match_field(uint32_t attribute, const struct schema_field *field)
{
    if (attribute == NO_INDEX)
        return NO_INDEX;
    const uint32_t ours = field_of(&attributes[attribute], counter_named(field->counter));
    return ours != NO_INDEX && attributes[attribute].fields[ours].bits == field->bits ? ours
                                                                                      : NO_INDEX;
}

static bool match_attribute(struct schema *schema, struct schema_attribute *attribute)
{
    attribute->ours = attribute_named(attribute->name);
    for (uint32_t i = 0; i < attribute->field_count; i++) {
        struct schema_field *field = &schema->fields[attribute->first_field + i];
        field->ours = match_field(attribute->ours, field);
        if ((field->guide != NO_INDEX && field->guide >= i) ||
            (field->mirror != NO_INDEX && field->mirror >= attribute->field_count))
            return false;
    }
    return true;
}

static bool match_names(struct schema *schema)
{
    uint32_t next_field = 0;
    for (size_t i = 0; i < schema->attribute_count; i++) {
        struct schema_attribute *attribute = &schema->attributes[i];
        attribute->first_field = next_field;
        next_field += attribute->field_count;
        if (next_field > schema->field_count || !match_attribute(schema, attribute))
            return false;
    }
    return true;
}

void schema_archive(struct schema *schema, struct archive *archive)
{
    schema->attribute_count =
        archive_table(archive, "attribute", schema->attribute_count, SCHEMA_ATTRIBUTES);
    ARCHIVE_TEXT(archive, "name", schema->attributes, name);
    ARCHIVE_UP_TO(archive, "fields", schema->attributes, field_count, ATTRIBUTE_FIELDS);

    schema->field_count = archive_table(archive, "field", schema->field_count, SCHEMA_FIELDS);
    ARCHIVE_TEXT(archive, "counter", schema->fields, counter);
    ARCHIVE_UP_TO(archive, "bits", schema->fields, bits, 64);
    ARCHIVE_INDEX(archive, "guide", schema->fields, guide, ATTRIBUTE_FIELDS);
    ARCHIVE_INDEX(archive, "mirror", schema->fields, mirror, ATTRIBUTE_FIELDS);
    if (archive->loading && !archive->unsound)
        archive_require(archive, match_names(schema));
}

uint32_t schema_our_attributes(const struct schema *schema, uint32_t recorded)
{
    uint32_t ours = 0;
    for (size_t i = 0; i < schema->attribute_count && recorded >> i; i++)
        if (recorded & BIT(i) && schema->attributes[i].ours != NO_INDEX)
            ours |= BIT(schema->attributes[i].ours);
    return ours;
}
