#include "access/explain.h"

#include <time.h>

#include "access/claim.h"
#include "access/rule.h"
#include "base/alloc.h"
#include "base/json.h"

#define LABEL "%-12s "

/* Nothing for a NULL `text`. */
static void write_quoted(cgw_buf *out, const char *label, const char *text)
{
    if (!text)
        return;
    cgw_buf_printf(out, LABEL, label);
    cgw_json_quote(out, cgw_text_of(text));
    cgw_buf_putc(out, '\n');
}

static void write_expiry(cgw_buf *out, int64_t expires_ms)
{
    char date[64] = "never";
    time_t seconds = expires_ms / 1000;
    struct tm parts;
    if (expires_ms && gmtime_r(&seconds, &parts))
        strftime(date, sizeof date, "%FT%TZ", &parts);
    cgw_buf_printf(out, LABEL "%s\n", "expires", date);
}

static cgw_text scopes_of(const cgw_identity *identity)
{
    cgw_text scope = cgw_json_member(cgw_text_of(identity->claims), "scope");
    return scope.at ? scope : cgw_json_member(cgw_text_of(identity->claims), "scp");
}

/* Whether the token has a value for each {claims.NAME} of `template`, which may be NULL. */
static bool can_fill(const char *template, const cgw_identity *identity)
{
    CGW_AUTO_BUF(scratch);
    for (const char *at = template; at && (at = strstr(at, "{claims."));) {
        at += strlen("{claims.");
        CGW_AUTO_FREE char *name = cgw_text_dup((cgw_text){at, strcspn(at, "}")});
        const char *value = cgw_claim_scalar(cgw_claim_find(cgw_text_of(identity->claims), name), &scratch);
        if (!value || !*value)
            return false;
    }
    return true;
}

/* For a rule that depends on the channel: writes on which channels it allows. False if there are none. */
static bool write_condition(cgw_buf *out, const cgw_rule *rule, const cgw_identity *identity)
{
    for (size_t i = 0; i < rule->claim_count; i++) {
        const cgw_claim_test *test = &rule->claims[i];
        if (!test->is_variable) {
            if (!cgw_claim_test_holds(test, test->value, identity))
                return false;
            continue;
        }
        cgw_text values =
            test->name ? cgw_claim_find(cgw_text_of(identity->claims), test->name) : scopes_of(identity);
        if (!values.at || cgw_json_is_object(values) || cgw_text_is(values, "null") ||
            cgw_text_is(values, "[]"))
            return false;
        cgw_buf_printf(out, "%s {%s} is %s%.*s", out->len ? " and" : ", where", test->value,
                       cgw_json_is_array(values) || !test->name ? "one of " : "", (int)values.len, values.at);
    }
    return true;
}

static void write_rights(cgw_buf *out, const char *action, const cgw_rules *rules, const cgw_route *route,
                         const cgw_identity *identity)
{
    /* A template with variables is no channel, so only the rules that name none can allow here. */
    cgw_decision decision = cgw_rules_decide(rules, route, route->channel, identity);
    if (decision == CGW_ALLOW) {
        cgw_buf_printf(out, LABEL "%s\n", action, route->channel);
        return;
    }
    for (size_t i = 0; i < rules->count; i++) {
        CGW_AUTO_BUF(condition);
        if (rules->at[i].names_variable && write_condition(&condition, &rules->at[i], identity))
            cgw_buf_printf(out, LABEL "%s%s\n", action, route->channel, cgw_buf_string(&condition));
    }
    if (decision == CGW_ASK_WEBHOOK)
        cgw_buf_printf(out, LABEL "%s, if the webhook allows it\n", action, route->channel);
}

void cgw_identity_explain(const cgw_identity *identity, const cgw_config *config, cgw_buf *out)
{
    cgw_text scopes = scopes_of(identity);
    write_quoted(out, "user", identity->user);
    write_quoted(out, "issuer", identity->issuer);
    write_quoted(out, "sid", identity->sid);
    write_quoted(out, "jti", identity->jti);
    write_expiry(out, identity->expires_ms);
    if (scopes.at)
        cgw_buf_printf(out, LABEL "%.*s\n", "scopes", (int)scopes.len, scopes.at);

    size_t before = out->len;
    for (size_t i = 0; i < config->route_count; i++) {
        const cgw_route *route = &config->routes[i];
        if (!can_fill(route->channel, identity) || !can_fill(route->address, identity) ||
            !can_fill(route->selector, identity))
            continue;
        write_rights(out, "subscribe", &route->subscribe, route, identity);
        write_rights(out, "publish", &route->publish, route, identity);
    }
    if (out->len == before)
        cgw_buf_puts(out, "No route lets its holder subscribe or publish.\n");
}
