#include "checkpoint.h"

#include <string.h>

#include "ibtop/diagnose/rules.h"
#include "ibtop/model/checkpoint.h"
#include "ibtop/record/codec.h"

struct author {
    char program[32];
    uint64_t rules;
};

static void archive_author(struct author *author, struct archive *archive)
{
    archive_fixed_table(archive, "author", 1);
    ARCHIVE_TEXT(archive, "program", author, program);
    ARCHIVE_NUMBER(archive, "rules", author, rules);
}

void checkpoint_save(struct model *model, struct diagnosis *diagnosis, struct archive *archive)
{
    archive_author(&(struct author){PROGRAM_NAME, rules_fingerprint(diagnosis->rules)}, archive);
    model_archive(model, archive);
    diagnosis_archive(diagnosis, model, archive);
}

enum restored checkpoint_restore(struct model *model, struct diagnosis *diagnosis,
                                 struct archive *archive)
{
    struct author author = {0};
    archive_author(&author, archive);
    if (strcmp(author.program, PROGRAM_NAME) != 0)
        return RESTORED_NOTHING;
    const bool same_rules = author.rules == rules_fingerprint(diagnosis->rules);
    model_archive(model, archive);
    if (same_rules && !archive->unsound)
        diagnosis_archive(diagnosis, model, archive);
    return archive->unsound ? RESTORED_RUBBISH : same_rules ? RESTORED_ALL : RESTORED_MODEL;
}
