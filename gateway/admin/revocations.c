#include "admin/revocations.h"

#include <jansson.h>

#include "base/date.h"

static const double YEAR_10000_MS = 253402300800000;
/* As seconds this would be the year 5138, and as milliseconds it is 1973. */
static const double LEAST_MS = 1e11;

/* A user's name may be a number, as it may in a token. */
static bool read_text(json_t *object, const char *name, const char **text, cgw_error *err)
{
    json_t *value = json_object_get(object, name);
    if (json_is_integer(value))
        json_object_set_new(object, name, value = json_sprintf("%lld", json_integer_value(value)));
    *text = json_string_value(value);
    return (*text && **text && strlen(*text) <= CGW_REVOCATION_TEXT_MAX) ||
           cgw_fail(err, "\"%s\" must be a string of 1 to %d bytes", name, CGW_REVOCATION_TEXT_MAX);
}

static bool read_until(const json_t *value, int64_t now_ms, int64_t *until_ms, cgw_error *err)
{
    const char *text = json_string_value(value);
    bool is_digits = text && *text && !text[strspn(text, "0123456789")];
    double number = is_digits ? strtod(text, NULL) : json_number_value(value);
    double ms = number < LEAST_MS ? number * 1000 : number;
    if (text && !is_digits && cgw_date_read(text, until_ms))
        ms = (double)*until_ms;
    if (ms <= 0 || ms >= YEAR_10000_MS)
        return cgw_fail(err, "\"until\" must be a time such as 2030-01-31T17:00:00Z, or seconds since 1970");
    *until_ms = (int64_t)ms;
    return *until_ms > now_ms ||
           cgw_fail(err, "\"until\" is in the past; give a later time, or leave it out");
}

static bool read_member(json_t *object, const char *name, int64_t now_ms, cgw_revocation *out, cgw_error *err)
{
    if (strcmp(name, "issuer") == 0)
        return read_text(object, name, &out->issuer, err);
    if (strcmp(name, "until") == 0)
        return read_until(json_object_get(object, name), now_ms, &out->until_ms, err);
    if (out->value)
        return cgw_fail(err, "\"%.100s\" cannot go with \"%s\"; only \"issuer\" and \"until\" can", name,
                        cgw_revocation_names[out->kind]);
    for (out->kind = 0; out->kind < CGW_REVOKE_KINDS; out->kind++)
        if (strcmp(name, cgw_revocation_names[out->kind]) == 0)
            return read_text(object, name, &out->value, err);
    return cgw_fail(err, "\"%.100s\" is unknown; name a \"user\", \"sid\", \"jti\" or \"sub\"", name);
}

static bool read_object(json_t *object, int64_t now_ms, cgw_revocation *out, cgw_error *err)
{
    const char *name;
    const json_t *value;
    json_object_foreach (object, name, value)
        if (!json_is_null(value) && !read_member(object, name, now_ms, out, err))
            return false;
    if (!out->value)
        return cgw_fail(err, "name a \"user\", \"sid\", \"jti\" or \"sub\", as in {\"user\": \"alice\"}");
    return !out->issuer || out->kind != CGW_REVOKE_USER ||
           cgw_fail(err, "a \"user\" takes no \"issuer\"; give the name with its user_prefix");
}

cgw_revocation *cgw_revocation_parse(cgw_text body, int64_t now_ms, cgw_error *err)
{
    json_error_t fault;
    body = cgw_text_without_bom(body);
    json_t *object = json_loadb(body.at, body.len, JSON_REJECT_DUPLICATES, &fault);
    cgw_revocation fields = {0};
    bool ok = object ? read_object(object, now_ms, &fields, err)
                     : cgw_fail(err, "send JSON such as {\"user\": \"alice\"}: %s", fault.text);
    cgw_revocation *revocation = ok ? cgw_revocation_new(fields) : NULL;
    json_decref(object);
    return revocation;
}
