#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "ibtop/app/configuration.h"
#include "ibtop/app/options.h"
#include "ibtop/app/output.h"
#include "ibtop/app/witness_entry.h"
#include "ibtop/source/umad.h"

static const struct command *command_named(const char *name)
{
    for (const struct command *const *command = commands; *command; command++)
        if (strcmp((*command)->name, name) == 0)
            return *command;
    return NULL;
}

static void print_help(const struct command *command)
{
    output_survive_failures();
    options_print_help(stdout, command);
    if (*command->name)
        return;
    puts("\nCommands, each with its own --help:");
    for (const struct command *const *other = commands; *other; other++)
        if (*(*other)->name)
            printf("  ibtop %-8s %s\n", (*other)->name, (*other)->summary);
    puts("\n'ibtop --version' prints the version. The manual is ibtop(8).");
}

static void print_version(void)
{
    output_survive_failures();
    puts("ibtop " IBTOP_VERSION);
}

static bool check_operands(const struct command *command, char **operands, struct error *error)
{
    if (!*operands || *command->operands)
        return true;
    if (*command->name)
        return FAIL_USAGE(error, "'ibtop %s' takes only options, not '%s'", command->name,
                          *operands);
    if (command_named(*operands))
        return FAIL_USAGE(error, "the command comes first: ibtop %s OPTION...", *operands);
    return FAIL_USAGE(error, "unknown command '%s': 'ibtop --help' lists the commands", *operands);
}

static int run_command(const struct command *command, int argc, char **argv)
{
    struct error error;
    bool help = false;
    struct settings *settings = settings_of_options();
    char **operands = options_parse(command, argc, argv, &help, &error);
    if (help) {
        print_help(command);
        return EXIT_SUCCESS;
    }
    if (operands && check_operands(command, operands, &error) &&
        (!command->reads_configuration || configuration_load(settings, commands, &error)))
        return command->run(settings, operands);
    const int status = report_failure(&error);
    return command->usage_status ? command->usage_status : status;
}

/*
 * A standard stream that is closed must not lend its number to a recording or to the umad device.
 * The stand-in is opened the wrong way round, so that using it still fails.
 */
static void reserve_closed_streams(void)
{
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0)
            (void)open("/dev/null", (stream == STDIN_FILENO ? O_WRONLY : O_RDONLY) | O_CLOEXEC);
}

int main(int argc, char **argv)
{
    if (discovery_is_asked_for(argc, argv))
        return discovery_child_main();
    if (witness_is_asked_for(argc, argv))
        return witness_main(argv);
    reserve_closed_streams();
    int status = EXIT_SUCCESS;
    const struct command *named = argc > 1 ? command_named(argv[1]) : NULL;
    if (argc == 2 && strcmp(argv[1], "--version") == 0)
        print_version();
    else if (named)
        status = run_command(named, argc - 1, argv + 1);
    else
        status = run_command(command_named(""), argc, argv);
    struct error error;
    return status != EXIT_SUCCESS || output_flush(&error) ? status : report_failure(&error);
}
