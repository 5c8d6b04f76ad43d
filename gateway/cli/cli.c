#include "cli/cli.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/alloc.h"
#include "config/explain.h"
#include "config/load.h"
#include "config/nearest.h"
#include "config/reference.h"
#include "history/backup.h"

int cgw_cli_fail(int status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("cometgw: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    return status;
}

int cgw_cli_print(cgw_buf *text, int status)
{
    if (fputs(cgw_buf_string(text), stdout) < 0 || fflush(stdout) != 0)
        return cgw_cli_fail(CGW_EXIT_FAILED, "cannot write the output: %s", strerror(errno));
    return status;
}

static const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

static int run_check(cgw_config *config, const cgw_options *options)
{
    (void)options;
    for (size_t i = 0; i < config->warnings.count; i++)
        fprintf(stderr, "warning: %s\n", config->warnings.at[i]);
    CGW_AUTO_BUF(text);
    cgw_buf_printf(&text, "%s is valid: %zu route%s, %zu broker%s",
                   config->file ? config->file : "The configuration", config->route_count,
                   plural(config->route_count), config->broker_count, plural(config->broker_count));
    size_t feeds = (size_t)config->websub.feeds.count;
    if (feeds)
        cgw_buf_printf(&text, ", %zu feed%s", feeds, plural(feeds));
    cgw_buf_putc(&text, '\n');
    return cgw_cli_print(&text, CGW_EXIT_OK);
}

static int run_explain(cgw_config *config, const cgw_options *options)
{
    CGW_AUTO_BUF(text);
    return cgw_cli_print(&text,
                         cgw_explain(config, options->words[1], &text) ? CGW_EXIT_OK : CGW_EXIT_FAILED);
}

static int run_backup(cgw_config *config, const cgw_options *options)
{
    const char *target = options->words[1];
    if (!*target)
        return CGW_CLI_MISUSE("backup needs a TARGET");
    if (!config->data_dir)
        return cgw_cli_fail(CGW_EXIT_USAGE, "the configuration has no data_dir, so there is nothing to back "
                                            "up; give the gateway's file with -c");
    cgw_error err;
    if (!cgw_backup_make(config->data_dir, config->instance, target, &err))
        return cgw_cli_fail(CGW_EXIT_FAILED, "%s", err.text);
    printf("copied %s to %s\n", config->data_dir, target);
    return CGW_EXIT_OK;
}

/* Each has `run` or `write`. */
typedef struct {
    const char *name, *argument, *help;
    int (*run)(cgw_config *config, const cgw_options *options);
    void (*write)(cgw_buf *out); /* needs no configuration */
    const char *only_key;        /* the one key that it reads, if there is just one */
} command;

static const command commands[] = {
    {"check", "", "validates the configuration without touching the network", run_check},
    {"explain", "CHANNEL", "prints the route, the broker address and who may do what", run_explain},
    {"doctor", "", "tries each broker and route, and names each fault and its fix", cgw_command_doctor},
    {"forget", "CHANNEL", "deletes a route's durable subscription from the broker", cgw_command_forget},
    {"backup", "TARGET", "copies data_dir to a new folder; to restore, put that in its place", run_backup},
    {"token", "", "signs a token for development, or checks one", cgw_command_token},
    /* A mistake in the file, which a reload has refused, must not get a healthy container killed. */
    {"health", "", "asks the admin port, for a container's health check", cgw_command_health,
     .only_key = "admin.listen"},
    {"reference", "", "prints every key of the configuration, as Markdown", .write = cgw_reference_write},
    {"schema", "", "prints the JSON Schema of the configuration", .write = cgw_schema_write},
};

static int print_help(void)
{
    puts("Puts a broker's topics and queues in front of CometD and Faye clients.\n\n"
         "Usage:\n"
         "  cometgw -c FILE\n"
         "  cometgw --broker amqp://HOST:5672 --topic '/prices/**=PRICES.**'\n"
         "  cometgw                  no broker: an open Bayeux server on 127.0.0.1:8080\n"
         "  cometgw COMMAND [FLAGS]\n\n"
         "Commands:");
    for (const command *each = commands; each < commands + CGW_COUNT(commands); each++)
        printf("  %s %-*s %s\n", each->name, 23 - (int)strlen(each->name), each->argument, each->help);
    putchar('\n');
    cgw_options_print_help();
    puts("\nSIGHUP reloads; SIGTERM and SIGINT drain.\n"
         "Exit status: 0, 1 for a failure at run time, 2 for bad usage or configuration.");
    return CGW_EXIT_OK;
}

/* NULL once the fault is printed. */
static cgw_config *load(const cgw_options *options, const char *only_key)
{
    cgw_error err;
    cgw_config *config = only_key ? cgw_config_compose_key(options->file, options->overrides, only_key, &err)
                                  : cgw_config_compose(options->file, options->overrides, &err);
    if (config)
        cgw_log_configure(config->log.level, config->log.format);
    else
        fprintf(stderr, "%s\n", err.text);
    return config;
}

static int run_server(const cgw_options *options, int (*serve)(cgw_config *config))
{
    cgw_config *config = load(options, NULL);
    if (!config)
        return CGW_EXIT_USAGE;
    int status =
        config->file || config->route_count
            ? serve(config)
            : CGW_CLI_MISUSE("name what to serve from the broker, as in --topic '/prices/**=PRICES.**'");
    cgw_config_unref(config);
    return status;
}

static int refuse_command(const char *word)
{
    if (strstr(word, "://"))
        return CGW_CLI_MISUSE("put --broker before a broker's URL");
    if (strpbrk(word, "./"))
        return CGW_CLI_MISUSE("\"%.100s\" is no command; put -c before a file, and quotes around a --topic",
                              word);
    cgw_nearest nearest = {.typed = word};
    for (size_t i = 0; i < CGW_COUNT(commands); i++)
        cgw_nearest_offer(&nearest, commands[i].name);
    return CGW_CLI_MISUSE("unknown command \"%.60s\"; the nearest is \"%s\"", word, nearest.word);
}

static int run_command(const command *chosen, const cgw_options *options)
{
    int expected = *chosen->argument ? 2 : 1;
    if (options->word_count < expected)
        return CGW_CLI_MISUSE("%s needs a %s", chosen->name, chosen->argument);
    if (options->word_count > expected)
        return CGW_CLI_MISUSE("too many arguments for %s; put -c before a file, and quotes around a pattern",
                              chosen->name);
    if (chosen->write) {
        CGW_AUTO_BUF(text);
        chosen->write(&text);
        return cgw_cli_print(&text, CGW_EXIT_OK);
    }
    cgw_config *config = load(options, chosen->only_key);
    if (!config)
        return CGW_EXIT_USAGE;
    int status = chosen->run(config, options);
    cgw_config_unref(config);
    return status;
}

static int run(const cgw_options *options, int (*serve)(cgw_config *config))
{
    if (options->help)
        return print_help();
    if (options->version) {
        puts("cometgw " COMETGW_VERSION);
        return CGW_EXIT_OK;
    }
    if (!options->word_count)
        return run_server(options, serve);
    for (size_t i = 0; i < CGW_COUNT(commands); i++)
        if (strcmp(commands[i].name, options->words[0]) == 0)
            return run_command(&commands[i], options);
    return refuse_command(options->words[0]);
}

int cgw_cli_run(int argc, char **argv, int (*serve)(cgw_config *config))
{
    cgw_options options;
    cgw_error err;
    int status =
        cgw_options_read(argc, argv, &options, &err) ? run(&options, serve) : CGW_CLI_MISUSE("%s", err.text);
    cgw_pool_free(options.pool);
    return status;
}
