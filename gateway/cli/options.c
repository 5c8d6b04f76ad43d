#include "cli/options.h"

#include <getopt.h>
#include <stdio.h>

#include "base/alloc.h"
#include "config/nearest.h"

typedef struct {
    const char *flag;     /* NULL for a secret, which `ps` would show */
    const char *variable; /* may be NULL */
    const char *argument;
    const char *key;     /* the key that it overrides, or else */
    size_t offset;       /* its place in cgw_options */
    const char *command; /* the only one that takes it */
    bool repeats;
    const char *help;
} option_row;

#define FIELD(name) .offset = offsetof(cgw_options, name)

/* clang-format off */
static const option_row rows[] = {
    {"--config", "COMETGW_CONFIG", "FILE", FIELD(file), .help = "the configuration, in YAML or JSON; also -c"},
    {"--broker", "COMETGW_BROKER", "URL", "broker.url", .repeats = true, .help = "amqp://[USER:PASSWORD@]HOST:PORT; repeat to fail over"},
    {NULL, "COMETGW_BROKER_USER", "", "broker.user", .help = "the broker's user"},
    {NULL, "COMETGW_BROKER_PASSWORD", "", "broker.password", .help = "its password"},
    {NULL, "COMETGW_BROKER_PASSWORD_FILE", "", "broker.password_file", .help = "a file that holds it"},
    {"--topic", "COMETGW_TOPIC", "CHANNEL=TOPIC", "topic", .repeats = true, .help = "lets anyone subscribe to a topic; repeats"},
    {"--listen", "COMETGW_LISTEN", "HOST:PORT", "listen", .help = "where clients connect (127.0.0.1:8080)"},
    {"--origin", "COMETGW_ORIGIN", "URL", "origins", .repeats = true, .help = "a site whose pages may connect; repeats"},
    {"--static", "COMETGW_STATIC", "FOLDER", "static", .help = "files to serve at /"},
    {"--admin", "COMETGW_ADMIN", "HOST:PORT", "admin.listen", .help = "the port for health, metrics and the console"},
    {NULL, "COMETGW_ADMIN_TOKEN", "", "admin.token", .help = "guards the console"},
    {NULL, "COMETGW_ADMIN_TOKEN_FILE", "", "admin.token_file", .help = "a file that holds it"},
    {"--workers", "COMETGW_WORKERS", "COUNT", "workers", .help = "HTTP threads (one a CPU)"},
    {"--log-level", "COMETGW_LOG_LEVEL", "LEVEL", "log.level", .help = "debug, info, warn or error"},
    {"--log-format", "COMETGW_LOG_FORMAT", "FORMAT", "log.format", .help = "text or json"},
    {"--user", NULL, "NAME", FIELD(user), .command = "token", .help = "token: whom it names"},
    {"--claims", NULL, "JSON", FIELD(claims), .command = "token", .help = "token: more claims, as an object"},
    {"--ttl", NULL, "DURATION", FIELD(ttl), .command = "token", .help = "token: its lifetime (1h)"},
    {"--check", NULL, "TOKEN", FIELD(check), .command = "token", .help = "token: checks this one; - reads it from standard input"},
    {"--instance", NULL, "NAME", FIELD(instance), .command = "forget", .help = "forget: for a gateway that is gone"},
};
/* clang-format on */

/* What getopt_long returns for the first row; it is above every letter. */
enum { ROW_COUNT = CGW_COUNT(rows), FIRST_ROW = 256 };

/* What was given for one row. */
typedef struct {
    const char *origin;
    const char **values;
    size_t count;
} given;

static void add_value(cgw_options *options, given *to, const char *origin, const char *value)
{
    to->origin = origin;
    to->values = cgw_pool_extend(&options->pool, (void *)to->values, to->count, sizeof *to->values);
    to->values[to->count++] = value;
}

/* Does not repeat what follows an equals sign, which may be a password. */
static bool refuse_flag(cgw_options *options, const char *word, cgw_error *err)
{
    cgw_nearest nearest = {.typed = cgw_pool_copy(&options->pool, (cgw_text){word, strcspn(word, "=")})};
    cgw_nearest_offer(&nearest, "--help");
    cgw_nearest_offer(&nearest, "--version");
    for (size_t i = 0; i < ROW_COUNT; i++)
        if (rows[i].flag)
            cgw_nearest_offer(&nearest, rows[i].flag);
    if (nearest.distance > 2 || strlen(nearest.typed) <= 2)
        return cgw_fail(err, "unknown flag %.60s", nearest.typed);
    return cgw_fail(err, "unknown flag %.60s; the nearest is %s", nearest.typed, nearest.word);
}

static bool read_flags(int argc, char **argv, cgw_options *out, given *all, cgw_error *err)
{
    struct option known[ROW_COUNT + 3] = {{"help", no_argument, NULL, 'h'},
                                          {"version", no_argument, NULL, 'V'}};
    for (int i = 0, count = 2; i < ROW_COUNT; i++)
        if (rows[i].flag)
            known[count++] = (struct option){rows[i].flag + 2, required_argument, NULL, FIRST_ROW + i};
    for (int found; (found = getopt_long(argc, argv, ":c:hV", known, NULL)) != -1;) {
        if (found == ':')
            return cgw_fail(err, "%s needs a value", argv[optind - 1]);
        if (found == '?')
            return refuse_flag(out, optopt ? (char[]){'-', (char)optopt, '\0'} : argv[optind - 1], err);
        out->help |= found == 'h';
        out->version |= found == 'V';
        int row = found == 'c' ? 0 : found - FIRST_ROW;
        if (row >= 0 && all[row].count && !rows[row].repeats)
            return cgw_fail(err, "%s is given twice; keep one", rows[row].flag);
        if (row >= 0)
            add_value(out, &all[row], rows[row].flag, optarg);
    }
    out->words = argv + optind;
    out->word_count = argc - optind;
    return true;
}

static void read_variable(cgw_options *options, const option_row *row, given *to)
{
    const char *value = row->variable && !to->count ? getenv(row->variable) : NULL;
    char *rest = cgw_pool_copy(&options->pool, cgw_text_of(value));
    while (rest) {
        const char *item = strsep(&rest, row->repeats ? ", \t\r\n" : "");
        if (*item)
            add_value(options, to, row->variable, item);
    }
}

static void add_overrides(cgw_options *options, const option_row *row, const given *from)
{
    for (size_t i = 0; i < from->count; i++) {
        size_t count = options->overrides.count;
        cgw_override *all =
            cgw_pool_extend(&options->pool, (void *)options->overrides.at, count, sizeof *all);
        all[count] = (cgw_override){from->origin, row->key, from->values[i]};
        options->overrides = (cgw_overrides){all, count + 1};
    }
}

bool cgw_options_read(int argc, char **argv, cgw_options *out, cgw_error *err)
{
    given all[ROW_COUNT] = {0};
    *out = (cgw_options){0};
    if (!read_flags(argc, argv, out, all, err))
        return false;
    for (size_t i = 0; i < ROW_COUNT; i++) {
        const option_row *row = &rows[i];
        read_variable(out, row, &all[i]);
        if (!all[i].count)
            continue;
        if (row->command && (!out->word_count || strcmp(out->words[0], row->command) != 0))
            return cgw_fail(err, "%s belongs to `cometgw %s`", row->flag, row->command);
        if (row->key)
            add_overrides(out, row, &all[i]);
        else
            memcpy((char *)out + row->offset, (const void *)all[i].values, sizeof *all[i].values);
    }
    return true;
}

void cgw_options_print_help(void)
{
    puts("Flags, which win over the file:");
    for (const option_row *row = rows; row < rows + ROW_COUNT; row++)
        if (row->flag)
            printf("  %s %-*s %s\n", row->flag, 23 - (int)strlen(row->flag), row->argument, row->help);
    puts("  --help, --version\n\n"
         "Variables: each flag from --config to --log-format has one, as COMETGW_LISTEN for --listen.\n"
         "Separate repeats with commas or spaces. These have no flag:");
    for (const option_row *row = rows; row < rows + ROW_COUNT; row++)
        if (!row->flag)
            printf("  %-29s %s\n", row->variable, row->help);
}
