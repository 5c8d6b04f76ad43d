#include "access/claim.h"

#include "base/alloc.h"
#include "base/json.h"

/* NOLINTNEXTLINE(misc-no-recursion): each level uses up a dot of the configured name */
cgw_text cgw_claim_find(cgw_text claims, const char *name)
{
    cgw_text value = cgw_json_member(claims, name);
    for (const char *dot = strchr(name, '.'); dot && !value.at; dot = strchr(dot + 1, '.')) {
        CGW_AUTO_FREE char *outer_name = cgw_text_dup((cgw_text){name, (size_t)(dot - name)});
        cgw_text outer = cgw_json_member(claims, outer_name);
        if (cgw_json_is_object(outer))
            value = cgw_claim_find(outer, dot + 1);
    }
    return value;
}

const char *cgw_claim_scalar(cgw_text value, cgw_buf *scratch)
{
    if (!value.at || cgw_json_is_object(value) || cgw_json_is_array(value) || cgw_text_is(value, "null"))
        return NULL;
    scratch->len = 0;
    if (!cgw_json_unquote(scratch, value))
        cgw_buf_add(scratch, value);
    const char *scalar = cgw_buf_string(scratch);
    return strlen(scalar) == scratch->len ? scalar : NULL;
}

static bool scalar_is(cgw_text value, const char *wanted, cgw_buf *scratch)
{
    const char *scalar = cgw_claim_scalar(value, scratch);
    return scalar && strcmp(scalar, wanted) == 0;
}

bool cgw_claim_holds(cgw_text value, const char *wanted)
{
    CGW_AUTO_BUF(scratch);
    if (!cgw_json_is_array(value))
        return scalar_is(value, wanted, &scratch);
    cgw_text element;
    for (cgw_json_walk list = {value}; cgw_json_next_element(&list, &element);)
        if (scalar_is(element, wanted, &scratch))
            return true;
    return false;
}

static bool has_word(cgw_text value, const char *wanted)
{
    if (cgw_json_is_array(value))
        return cgw_claim_holds(value, wanted);
    CGW_AUTO_BUF(scratch);
    const char *word = cgw_json_is_string(value) ? cgw_claim_scalar(value, &scratch) : NULL;
    for (size_t len; word && *word; word += len + (word[len] == ' ')) {
        len = strcspn(word, " ");
        if (len && cgw_text_is((cgw_text){word, len}, wanted))
            return true;
    }
    return false;
}

bool cgw_claims_have_scope(cgw_text claims, const char *wanted)
{
    return has_word(cgw_json_member(claims, "scope"), wanted) ||
           has_word(cgw_json_member(claims, "scp"), wanted);
}
