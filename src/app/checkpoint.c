#include "ibtop/app/checkpoint.h"

#include "ibtop/diagnose/rules.h"
#include "ibtop/model/checkpoint.h"

/* 0 where there is no cache. */
static uint64_t archive_cache_key(struct archive *archive, uint64_t key)
{
    struct {
        uint64_t key;
    } row = {key};
    const bool has_cache = archive_table(archive, "cache", 1, 1);
    ARCHIVE_NUMBER(archive, "key", &row, key);
    return has_cache ? row.key : 0;
}

void checkpoint_save(const struct model *model, const struct diagnosis *diagnosis,
                     struct archive *archive)
{
    model_save(model, archive);
    archive_cache_key(archive, rules_fingerprint(diagnosis->rules));
    diagnosis_archive(without_const(diagnosis), model, archive);
}

enum restored checkpoint_restore(struct model *model, struct diagnosis *diagnosis,
                                 struct archive *archive, bool narrowed)
{
    if (!model_restore(model, archive, narrowed))
        return RESTORED_RUBBISH;
    if (narrowed || archive_cache_key(archive, 0) != rules_fingerprint(diagnosis->rules))
        return RESTORED_MODEL;
    diagnosis_archive(diagnosis, model, archive);
    return archive->unsound ? RESTORED_RUBBISH : RESTORED_ALL;
}
