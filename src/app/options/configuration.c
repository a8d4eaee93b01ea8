#include "ibtop/app/configuration.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ibtop/base/files.h"
#include "ibtop/base/ini_file.h"
#include "ibtop/base/text.h"

#define DIAGS_CONFIGURATION "/etc/infiniband-diags/ibdiag.conf"
#define SITE_CONFIGURATION "/etc/ibtop/ibtop.ini"

struct loading {
    struct settings *settings;
    const struct command *const *commands;
};

/* Options point into these until the program ends. */
static VECTOR(char *) kept_values;

static bool apply_option(const struct option_spec *option, const char *value, struct error *error)
{
    if (option_was_given(option->target))
        return true;
    char *kept = duplicate_text(value);
    VECTOR_PUSH(&kept_values, kept);
    const bool good =
        *kept ? option_set(option, kept, error) : FAIL(error, "%s needs a value", option->name);
    error->usage = false;
    return good;
}

static const struct option_spec *any_option_named(const struct loading *loading, const char *name)
{
    for (const struct command *const *command = loading->commands; *command; command++) {
        const struct option_spec *option =
            (*command)->reads_configuration ? option_named(*command, name) : NULL;
        if (option)
            return option;
    }
    return NULL;
}

static bool take_default(const struct loading *loading, const char *name, const char *value,
                         struct error *error)
{
    const struct option_spec *option = any_option_named(loading, name);
    if (!option)
        return FAIL(error, "unknown setting '%s': the names are those of the long options", name);
    if (!option->configurable)
        return FAIL(error, "--%s can be given only on the command line", option->name);
    return apply_option(option, value, error);
}

static bool take_setting(void *context, const char *section, const char *name, const char *value,
                         struct error *error)
{
    const struct loading *loading = context;
    if (!*section || strcasecmp(section, "defaults") == 0)
        return take_default(loading, name, value, error);
    if (strcasecmp(section, "limits") == 0)
        return rules_set_limit(&loading->settings->rules, name, value, error);
    if (strcasecmp(section, "silence") == 0)
        return rules_add_silence(&loading->settings->rules, name, value, error);
    return FAIL(error, "unknown section [%s]: the sections are [defaults], [limits] and [silence]",
                section);
}

/* Other names are for other tools. As there, a timeout of 0 means the default. */
static bool take_diags_setting(void *context, const char *section, const char *name,
                               const char *value, struct error *error)
{
    static const char *const shared[] = {"Ca", "Port", "timeout", "m_key"};
    const struct loading *loading = context;
    const struct option_spec vendor_info = {"MLX_EPI", 0, OPTION_FLAG,
                                            &loading->settings->vendor_info};
    (void)section;
    if (strcasecmp(name, "timeout") == 0 && strcmp(value, "0") == 0)
        return true;
    for (size_t i = 0; i < COUNT_OF(shared); i++)
        if (strcasecmp(name, shared[i]) == 0)
            return apply_option(any_option_named(loading, name), value, error);
    return strcasecmp(name, vendor_info.name) != 0 || apply_option(&vendor_info, value, error);
}

/* It is often closed to users, since it may hold a key. They can still see their own host. */
static bool load_diags_configuration(struct loading *loading, struct error *error)
{
    struct settings *settings = loading->settings;
    const char *path = settings->diags_configuration;
    if (!path && !file_may_exist(path = DIAGS_CONFIGURATION))
        return true;
    if (!settings->diags_configuration && eaccess(path, R_OK) != 0 && errno == EACCES) {
        settings->closed_diags_configuration = path;
        return true;
    }
    return read_ini(path, take_diags_setting, loading, error);
}

static bool take_only_readonly(void *context, const char *section, const char *name,
                               const char *value, struct error *error)
{
    const bool is_default = !*section || strcasecmp(section, "defaults") == 0;
    return !is_default || strcasecmp(name, "readonly") != 0 ||
           take_setting(context, section, name, value, error);
}

/* --config takes the place of all in it but `readonly`. */
static bool load_site_configuration(struct loading *loading, struct error *error)
{
    struct settings *settings = loading->settings;
    if (!file_may_exist(SITE_CONFIGURATION))
        return true;
    if (!settings->configuration)
        return read_ini(SITE_CONFIGURATION, take_setting, loading, error);
    if (!read_ini(SITE_CONFIGURATION, take_only_readonly, loading, error)) {
        complain("%s; so this run is read-only", error->text);
        settings->readonly = true;
    }
    return true;
}

/* A home that cannot be entered, as in a service or under sudo -u, holds nothing of this user's. */
static bool load_user_configuration(struct loading *loading, struct error *error)
{
    struct settings *settings = loading->settings;
    char path[PATH_MAX];
    if (settings->configuration)
        return read_ini(settings->configuration, take_setting, loading, error);
    if (!user_path(path, sizeof path, "XDG_CONFIG_HOME", ".config", "ibtop.ini") ||
        lstat(path, &(struct stat){0}) != 0)
        return true;
    if (file_is_trusted(path, 0))
        return read_ini(path, take_setting, loading, error);
    complain("root ignores %s, which another user can change, unless --config names it", path);
    return true;
}

bool user_path(char *path, size_t size, const char *variable, const char *home_folder,
               const char *name)
{
    const char *folder = getenv(variable);
    const char *home = getenv("HOME");
    if (folder && *folder == '/')
        return text_format(path, size, "%s/ibtop/%s", folder, name);
    return home && *home && text_format(path, size, "%s/%s/ibtop/%s", home, home_folder, name);
}

bool configuration_load(struct settings *settings, const struct command *const *known,
                        struct error *error)
{
    struct loading loading = {settings, known};
    settings->rules = default_rules;
    if (!load_diags_configuration(&loading, error) || !load_site_configuration(&loading, error))
        return false;
    const bool site_forbids_writes = settings->readonly;
    if (!load_user_configuration(&loading, error))
        return false;
    if (site_forbids_writes && !settings->readonly)
        complain("readonly stays on: only " SITE_CONFIGURATION " can lift it");
    settings->readonly |= site_forbids_writes;
    return true;
}
