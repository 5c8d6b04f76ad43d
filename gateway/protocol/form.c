#include "protocol/form.h"

#include <curl/curl.h>

#include "base/alloc.h"

static void visit_decoded(cgw_text name, cgw_text encoded, cgw_parameter_visitor *visit, void *context)
{
    CGW_AUTO_FREE char *spaced = cgw_text_dup(encoded);
    for (char *plus = spaced; (plus = strchr(plus, '+'));)
        *plus = ' ';
    int len = 0;
    char *value = curl_easy_unescape(NULL, spaced, 0, &len);
    visit(context, name, (cgw_text){value, (size_t)len});
    curl_free(value);
}

void cgw_form_each_value(cgw_text body, const char *name, cgw_parameter_visitor *visit, void *context)
{
    cgw_text wanted = cgw_text_of(name);
    for (size_t at = 0, len = 0; at < body.len; at += len + 1) {
        const char *field = body.at + at, *ampersand = memchr(field, '&', body.len - at);
        len = ampersand ? (size_t)(ampersand - field) : body.len - at;
        if (len > wanted.len && field[wanted.len] == '=' && cgw_text_starts((cgw_text){field, len}, wanted))
            visit_decoded(wanted, (cgw_text){field + wanted.len + 1, len - wanted.len - 1}, visit, context);
    }
}

typedef struct {
    cgw_buf *value;
    size_t count;
} search;

static void keep_last(void *context, cgw_text name, cgw_text value)
{
    (void)name;
    search *self = context;
    self->value->len = 0;
    cgw_buf_add(self->value, value);
    self->count++;
}

size_t cgw_form_value(cgw_text body, const char *name, cgw_buf *value)
{
    search found = {value};
    value->len = 0;
    cgw_form_each_value(body, name, keep_last, &found);
    return found.count;
}
