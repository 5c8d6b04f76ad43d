#include "access/revocation.h"

#include "base/alloc.h"
#include "base/date.h"
#include "base/json.h"
#include "base/timer.h"
#include "config/auth.h"

const char *const cgw_revocation_names[CGW_REVOKE_KINDS] = {"user", "sid", "jti", "sub", "sub_without_sid"};

typedef struct {
    cgw_revocation revocation;
    atomic_uint refs;
    char key[];
} counted;

cgw_revocation *cgw_revocation_new(cgw_revocation fields)
{
    size_t value_size = strlen(fields.value) + 1, issuer_size = fields.issuer ? strlen(fields.issuer) + 1 : 0;
    size_t key_len = 1 + value_size + issuer_size;
    counted *made = cgw_alloc(sizeof *made + key_len);
    made->key[0] = (char)fields.kind;
    fields.value = memcpy(made->key + 1, fields.value, value_size);
    if (fields.issuer)
        fields.issuer = memcpy(made->key + 1 + value_size, fields.issuer, issuer_size);
    fields.key = (cgw_text){made->key, key_len};
    made->revocation = fields;
    made->refs = 1;
    return &made->revocation;
}

cgw_revocation *cgw_revocation_ref(cgw_revocation *revocation)
{
    atomic_fetch_add_explicit(&((counted *)revocation)->refs, 1, memory_order_relaxed);
    return revocation;
}

void cgw_revocation_unref(cgw_revocation *revocation)
{
    if (revocation && atomic_fetch_sub_explicit(&((counted *)revocation)->refs, 1, memory_order_acq_rel) == 1)
        free(revocation);
}

/* At the same time, the stricter one wins. */
bool cgw_revocation_is_later(const cgw_revocation *revocation, const cgw_revocation *other)
{
    const int64_t ranks[][2] = {
        {revocation->time_ms, other->time_ms},       {!revocation->is_lifted, !other->is_lifted},
        {revocation->until_ms, other->until_ms},     {revocation->issued_by_ms, other->issued_by_ms},
        {revocation->expires_ms, other->expires_ms}, {!revocation->is_logout, !other->is_logout}};
    for (size_t i = 0; i < CGW_COUNT(ranks); i++)
        if (ranks[i][0] != ranks[i][1])
            return ranks[i][0] > ranks[i][1];
    return false;
}

const char *cgw_revocation_value_of(const cgw_identity *identity, cgw_revocation_kind kind)
{
    const char *values[CGW_REVOKE_KINDS] = {identity->user, identity->sid, identity->jti, identity->subject,
                                            identity->sid ? NULL : identity->subject};
    return values[kind];
}

bool cgw_revocation_logs_out_subject(const cgw_revocation *revocation)
{
    return revocation->is_logout &&
           (revocation->kind == CGW_REVOKE_SUB || revocation->kind == CGW_REVOKE_SUB_WITHOUT_SID);
}

/* A signed token without `iss` passes only where there is one entry, so it is that entry's. */
bool cgw_revocation_matches(const cgw_revocation *revocation, const cgw_identity *identity,
                            const cgw_auth_config *auth)
{
    if (!revocation->issuer)
        return true;
    if (identity->issuer)
        return strcmp(revocation->issuer, identity->issuer) == 0;
    return !identity->asked_ms || cgw_introspection_speaks_for(auth, revocation->issuer);
}

bool cgw_revocation_defers_to_provider(const cgw_revocation *revocation, const cgw_identity *identity)
{
    return !identity->issued_ms && identity->asked_ms && cgw_revocation_logs_out_subject(revocation);
}

/* A token without `iat` may be of any age. But a provider that was asked after its own logout knew of that.
 */
bool cgw_revocation_covers(const cgw_revocation *revocation, const cgw_identity *identity)
{
    if (cgw_revocation_defers_to_provider(revocation, identity))
        return identity->asked_ms < revocation->time_ms;
    return revocation->kind == CGW_REVOKE_JTI || identity->issued_ms <= revocation->issued_by_ms;
}

static void add_time(cgw_buf *json, const char *name, int64_t ms)
{
    if (!ms || ms == CGW_NEVER) {
        cgw_buf_printf(json, ",\"%s\":null", name);
        return;
    }
    cgw_buf_printf(json, ",\"%s\":\"", name);
    cgw_date_write(json, ms);
    cgw_buf_putc(json, '"');
}

void cgw_revocation_describe(const cgw_revocation *revocation, cgw_buf *json)
{
    cgw_buf_printf(json, "\"%s\":", cgw_revocation_names[revocation->kind]);
    cgw_json_quote(json, cgw_text_of(revocation->value));
    if (revocation->issuer) {
        cgw_buf_puts(json, ",\"issuer\":");
        cgw_json_quote(json, cgw_text_of(revocation->issuer));
    }
    if (revocation->is_lifted)
        return;
    cgw_buf_printf(json, ",\"by\":\"%s\"", revocation->is_logout ? "logout" : "operator");
    add_time(json, "time", revocation->time_ms);
    add_time(json, "until", revocation->until_ms);
    add_time(json, "expires", revocation->expires_ms);
}
