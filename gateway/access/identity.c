#include "access/identity.h"

#include "access/claim.h"
#include "base/alloc.h"
#include "base/json.h"

static char **field_for(cgw_identity *identity, cgw_text name)
{
    return cgw_json_string_is(name, CGW_TEXT("iss"))   ? &identity->issuer
           : cgw_json_string_is(name, CGW_TEXT("sub")) ? &identity->subject
           : cgw_json_string_is(name, CGW_TEXT("sid")) ? &identity->sid
           : cgw_json_string_is(name, CGW_TEXT("jti")) ? &identity->jti
                                                       : NULL;
}

static void read_ids(cgw_identity *identity)
{
    CGW_AUTO_BUF(scratch);
    cgw_text name, value;
    for (cgw_json_walk claims = {cgw_text_of(identity->claims)};
         cgw_json_next_member(&claims, &name, &value);) {
        char **field = field_for(identity, name);
        const char *id = field && !*field ? cgw_claim_scalar(value, &scratch) : NULL;
        if (id && *id)
            *field = cgw_strdup(id);
    }
}

cgw_identity *cgw_identity_new(const char *user, cgw_text claims, int64_t issued_ms, int64_t expires_ms)
{
    CGW_AUTO_BUF(compact);
    cgw_json_compact(&compact, claims);
    cgw_identity *identity = CGW_NEW(cgw_identity);
    *identity = (cgw_identity){
        .refs = 1, cgw_strdup(user), cgw_text_dup(cgw_buf_text(&compact)), issued_ms, expires_ms};
    read_ids(identity);
    return identity;
}

cgw_identity *cgw_identity_ref(cgw_identity *identity)
{
    if (identity)
        atomic_fetch_add_explicit(&identity->refs, 1, memory_order_relaxed);
    return identity;
}

void cgw_identity_unref(cgw_identity *identity)
{
    if (!identity || atomic_fetch_sub_explicit(&identity->refs, 1, memory_order_acq_rel) != 1)
        return;
    free(identity->user);
    free(identity->claims);
    free(identity->issuer);
    free(identity->subject);
    free(identity->sid);
    free(identity->jti);
    free(identity);
}

typedef struct {
    cgw_values values;
    const cgw_identity *identity;
    cgw_buf scratch;
} identity_values;

const char *cgw_identity_value(const cgw_identity *identity, const char *variable, cgw_buf *scratch)
{
    const cgw_text prefix = CGW_TEXT("claims.");
    if (strcmp(variable, "user") == 0)
        return identity->user;
    if (!cgw_text_starts(cgw_text_of(variable), prefix))
        return NULL;
    cgw_text claim = cgw_claim_find(cgw_text_of(identity->claims), variable + prefix.len);
    return cgw_claim_scalar(claim, scratch);
}

static const char *find_value(cgw_values *values, const char *variable)
{
    identity_values *self = CGW_OWNER(values, identity_values, values);
    return cgw_identity_value(self->identity, variable, &self->scratch);
}

cgw_map_result cgw_identity_target(const cgw_identity *identity, const cgw_mapping *mapping,
                                   const char *channel, cgw_target *out)
{
    identity_values own = {.values = {find_value}, .identity = identity};
    cgw_map_result result = cgw_mapping_to_target(mapping, channel, identity ? &own.values : NULL, out);
    cgw_buf_free(&own.scratch);
    return result;
}
