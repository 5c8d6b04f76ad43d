#include "config/quantity.h"

#include <ctype.h>

#include "config/types.h"

typedef struct {
    int64_t scale;
    const char *spellings[7]; /* the first is the one to print */
} unit;

typedef struct cgw_measure {
    const char *advice;
    bool adds_up;  /* as in 1h30m */
    unit units[6]; /* the largest first */
} measure;

static const measure durations = {
    "is no duration; write a number and a unit (ms, s, m, h or d), as in 10s",
    true,
    {{86400000, {"d", "day", "days"}},
     {3600000, {"h", "hr", "hrs", "hour", "hours"}},
     {60000, {"m", "min", "mins", "minute", "minutes"}},
     {1000, {"s", "sec", "secs", "second", "seconds"}},
     {1, {"ms", "msec", "millis", "milliseconds"}}},
};
static const measure sizes = {
    "is no size; write a number of bytes, or one with KB, MB or GB, as in 64KB",
    false,
    {{1 << 30, {"GB", "G", "Gi", "GiB"}},
     {1 << 20, {"MB", "M", "Mi", "MiB"}},
     {1 << 10, {"KB", "K", "Ki", "KiB"}},
     {1, {"B", "", "byte", "bytes"}}},
};
static const measure counts = {"is no whole number; write plain digits, as in 1000", false, {{1, {""}}}};
/* Held in thousandths. */
static const measure rates = {
    "is no rate; write the number a second, as in 4 or 0.5", false, {{1000, {"", "/s"}}}};

/* Above every limit of a key, and exact in a double. */
#define TOO_MUCH 0x1p53

/* Not strtod, which takes signs, exponents, hexadecimal and "nan". */
static bool shift_number(const char **text, double *number, bool *has_point)
{
    const char *at = *text;
    if (!isdigit((unsigned char)*at))
        return false;
    for (*number = 0; isdigit((unsigned char)*at);
         at += at[1] == '_' && isdigit((unsigned char)at[2]) ? 2 : 1)
        *number = *number * 10 + (*at - '0');
    *has_point = at[0] == '.' && isdigit((unsigned char)at[1]);
    double place = 1;
    for (at += *has_point; *has_point && isdigit((unsigned char)*at); at++)
        *number += (*at - '0') * (place /= 10);
    *text = at + strspn(at, " ");
    return true;
}

/* 0 if there is none. */
static int64_t shift_unit(const measure *kind, const char **text)
{
    const char *word = *text;
    size_t len = strcspn(word, " 0123456789");
    *text += len + strspn(word + len, " ");
    for (const unit *each = kind->units; each->scale; each++)
        for (const char *const *spelling = each->spellings; *spelling; spelling++)
            if (strlen(*spelling) == len && strncasecmp(*spelling, word, len) == 0)
                return each->scale;
    return 0;
}

static bool parse(const measure *kind, const char *text, int64_t *out)
{
    double total = 0;
    *out = 0;
    if (strcmp(text, "0") == 0)
        return true;
    do {
        double number;
        bool has_point;
        int64_t scale = shift_number(&text, &number, &has_point) ? shift_unit(kind, &text) : 0;
        if (!scale || (has_point && scale == 1)) /* "1.000" is a thousand to some */
            return false;
        total += number * (double)scale;
    } while (*text && kind->adds_up);
    /* 0 often lifts a limit, so nothing else may round to it. */
    *out = total > 0 && total < 1 ? 1 : (int64_t)(total < TOO_MUCH ? total + 0.5 : TOO_MUCH);
    return !*text;
}

bool cgw_duration_parse(const char *text, int64_t *ms)
{
    return parse(&durations, text, ms);
}

static void print(const measure *kind, cgw_buf *out, int64_t amount)
{
    const unit *fitting = kind->units;
    while (amount % fitting->scale)
        fitting++;
    cgw_buf_number(out, (uint64_t)(amount / fitting->scale));
    cgw_buf_puts(out, fitting->spellings[0]);
}

void cgw_duration_print(cgw_buf *out, int64_t ms)
{
    print(&durations, out, ms);
}

void cgw_size_print(cgw_buf *out, int64_t bytes)
{
    print(&sizes, out, bytes);
}

static bool parse_quantity(const cgw_value *value, const char *text)
{
    const cgw_key *key = value->key;
    const measure *kind = key->type->measure;
    int64_t *out = value->target, least, most;
    if (!parse(kind, text, out))
        return cgw_value_refuse(value, "\"%.60s\" %s", text, kind->advice);
    parse(kind, key->least, &least);
    parse(kind, key->most, &most);
    return (*out >= least && *out <= most) ||
           cgw_value_refuse(value, "%.60s is out of range; write from %s to %s", text, key->least, key->most);
}

/* Into the least interval that keeps to the rate. */
static bool parse_rate(const cgw_value *value, const char *text)
{
    if (!parse_quantity(value, text))
        return false;
    int64_t *interval_ms = value->target, thousandths = *interval_ms;
    *interval_ms = thousandths ? (1000000 + thousandths - 1) / thousandths : 0;
    return true;
}

static bool parse_on_subscribe(const cgw_value *value, const char *text)
{
    cgw_history_limits *history = value->target;
    history->latest = strcasecmp(text, "latest") == 0;
    return history->latest || parse(&counts, text, &history->on_subscribe) ||
           cgw_value_refuse(value, "\"%.60s\" is neither a count nor latest", text);
}

#define NUMERIC(type, pattern) \
    "{\"type\": [\"" type "\", \"string\"], \"minimum\": 0, \"pattern\": \"" pattern "|\\\\$\\\\{\""

const cgw_type cgw_type_count = {"count", parse_quantity, .measure = &counts,
                                 .schema = NUMERIC("integer", "^[0-9_]+$") "}"};
const cgw_type cgw_type_size = {"size", parse_quantity, .measure = &sizes,
                                .schema = NUMERIC("integer", "^[0-9]") "}"};
const cgw_type cgw_type_duration = {"duration", parse_quantity, .measure = &durations,
                                    .schema = NUMERIC("integer", "^[0-9]") ", \"maximum\": 0}"};
const cgw_type cgw_type_rate = {"number", parse_rate, .measure = &rates,
                                .schema = NUMERIC("number", "^[0-9]") "}"};
const cgw_type cgw_type_on_subscribe = {"count, or `latest`", parse_on_subscribe,
                                        .schema = NUMERIC("integer", "^([0-9_]+|latest)$") "}"};
