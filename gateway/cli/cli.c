#include "cli/cli.h"

#include <errno.h>

#include "base/alloc.h"
#include "cli/options.h"
#include "config/explain.h"
#include "config/load.h"
#include "config/nearest.h"
#include "config/quantity.h"
#include "config/reference.h"

static int refuse_usage(const char *cause)
{
    fprintf(stderr, "cometgw: %s (see cometgw --help)\n", cause);
    return CGW_EXIT_USAGE;
}

/* Frees `text`. */
static int print(cgw_buf *text, int status)
{
    bool written = fputs(cgw_buf_string(text), stdout) >= 0 && fflush(stdout) == 0;
    if (!written)
        fprintf(stderr, "cometgw: cannot write the output: %s\n", strerror(errno));
    cgw_buf_free(text);
    return written ? status : CGW_EXIT_FAILED;
}

static const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

static int run_check(cgw_config *config)
{
    for (size_t i = 0; i < config->warnings.count; i++)
        fprintf(stderr, "warning: %s\n", config->warnings.at[i]);
    cgw_buf text = {0};
    cgw_buf_printf(&text, "%s is valid: %zu route%s, %zu broker%s\n",
                   config->file ? config->file : "The configuration", config->route_count,
                   plural(config->route_count), config->broker_count, plural(config->broker_count));
    return print(&text, CGW_EXIT_OK);
}

static int run_explain(cgw_config *config, const cgw_options *options)
{
    cgw_buf text = {0};
    return print(&text, cgw_explain(config, options->words[1], &text) ? CGW_EXIT_OK : CGW_EXIT_FAILED);
}

static int run_forget(cgw_config *config, const cgw_options *options)
{
    if (options->instance && !cgw_config_is_name(options->instance))
        return refuse_usage("--instance takes a name of " CGW_NAME_RULE);
    return cgw_command_forget(config, options->words[1], options->instance);
}

static int run_backup(cgw_config *config, const cgw_options *options)
{
    if (!*options->words[1])
        return refuse_usage("backup needs a TARGET");
    return cgw_command_backup(config, options->words[1]);
}

static int run_token(cgw_config *config, const cgw_options *options)
{
    int64_t lifetime_ms;
    if (!options->user || !*options->user)
        return refuse_usage("token needs --user NAME");
    if (!cgw_duration_parse(options->ttl ? options->ttl : "1h", &lifetime_ms) || lifetime_ms < 1000)
        return refuse_usage("--ttl takes a duration of a second or more, such as 30s, 15m or 8h");
    return cgw_command_token(config, options->user, options->claims, lifetime_ms);
}

/* Each has one of the three functions. */
typedef struct {
    const char *name, *argument, *help;
    int (*run)(cgw_config *config);
    int (*run_with_options)(cgw_config *config, const cgw_options *options);
    void (*write)(cgw_buf *out); /* needs no configuration */
    const char *only_key;        /* the one key that it reads, if there is just one */
} command;

static const command commands[] = {
    {"check", "", "validates the configuration without touching the network", .run = run_check},
    {"explain", "CHANNEL", "prints the route, the broker address and who may do what",
     .run_with_options = run_explain},
    {"doctor", "", "tries each broker and route, and names each fault and its cure",
     .run = cgw_command_doctor},
    {"forget", "CHANNEL", "deletes a route's durable subscription from the broker",
     .run_with_options = run_forget},
    {"backup", "TARGET", "copies data_dir to a new folder; to restore, put that in its place",
     .run_with_options = run_backup},
    {"token", "", "prints a signed token for development", .run_with_options = run_token},
    /* A mistake in the file, which a reload has refused, must not get a healthy container killed. */
    {"health", "", "asks the admin port, for a container's health check", .run = cgw_command_health,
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
    cgw_options_print_help(stdout);
    puts("\nSIGHUP reloads; SIGTERM and SIGINT drain.\n"
         "Exit status: 0, 1 for a failure at run time, 2 for bad usage or configuration.");
    return CGW_EXIT_OK;
}

static const command *find_command(const char *word, cgw_error *err)
{
    cgw_nearest nearest = {.typed = word};
    for (const command *each = commands; each < commands + CGW_COUNT(commands); each++) {
        if (strcmp(each->name, word) == 0)
            return each;
        cgw_nearest_offer(&nearest, each->name);
    }
    if (strstr(word, "://"))
        cgw_fail(err, "put --broker before a broker's URL");
    else if (strpbrk(word, "./"))
        cgw_fail(err, "\"%.100s\" is no command; put -c before a file, and quotes around a --topic", word);
    else
        cgw_fail(err, "unknown command \"%.60s\"; the nearest is \"%s\"", word, nearest.word);
    return NULL;
}

static bool check_words(const command *chosen, const cgw_options *options, cgw_error *err)
{
    int expected = *chosen->argument ? 2 : 1;
    if (options->word_count < expected)
        return cgw_fail(err, "%s needs a %s", chosen->name, chosen->argument);
    if (options->word_count > expected)
        return cgw_fail(err, "too many arguments for %s; put -c before a file, and quotes around a pattern",
                        chosen->name);
    return true;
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
            : refuse_usage("name what to serve from the broker, as in --topic '/prices/**=PRICES.**'");
    cgw_config_unref(config);
    return status;
}

static int run_command(const cgw_options *options)
{
    cgw_error err;
    const command *chosen = find_command(options->words[0], &err);
    if (!chosen || !check_words(chosen, options, &err))
        return refuse_usage(err.text);
    if (chosen->write) {
        cgw_buf text = {0};
        chosen->write(&text);
        return print(&text, CGW_EXIT_OK);
    }
    cgw_config *config = load(options, chosen->only_key);
    if (!config)
        return CGW_EXIT_USAGE;
    int status = chosen->run ? chosen->run(config) : chosen->run_with_options(config, options);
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
    return options->word_count ? run_command(options) : run_server(options, serve);
}

int cgw_cli_run(int argc, char **argv, int (*serve)(cgw_config *config))
{
    cgw_options options;
    cgw_error err;
    int status = cgw_options_read(argc, argv, &options, &err) ? run(&options, serve) : refuse_usage(err.text);
    cgw_options_free(&options);
    return status;
}
