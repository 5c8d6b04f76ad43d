#include "protocol/protocol.h"

#include "base/random.h"

enum { RETRY_AFTER_MS = 1000, RETRY_SPREAD_MS = 2000 };

typedef struct {
    const char *name;
    cgw_text value;
    size_t count;
} search;

static void note_match(void *context, cgw_text name, cgw_text value)
{
    search *self = context;
    if (!cgw_text_is(name, self->name))
        return;
    self->value = value.at ? value : CGW_TEXT("");
    self->count++;
}

static search find(const cgw_http_request *http, const char *name)
{
    search self = {name};
    http->each_parameter(http->query, note_match, &self);
    return self;
}

cgw_text cgw_http_parameter(const cgw_http_request *http, const char *name)
{
    return find(http, name).value;
}

size_t cgw_http_parameter_count(const cgw_http_request *http, const char *name)
{
    return find(http, name).count;
}

const char *cgw_http_path_below(const cgw_http_request *http, const char *base)
{
    size_t len = base ? strlen(base) : 0;
    if (!base || strncmp(http->path, base, len) != 0 || (http->path[len] && http->path[len] != '/'))
        return NULL;
    return http->path + len + (http->path[len] == '/');
}

int64_t cgw_retry_after_ms(void)
{
    return RETRY_AFTER_MS + (int64_t)(cgw_random() % RETRY_SPREAD_MS);
}
