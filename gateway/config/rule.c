/* rule.c: reads a route's `subscribe` and `publish`. */
#include "base/alloc.h"
#include "config/checks.h"
#include "config/types.h"

#define RULE_FORMS "write nobody, anyone, users, webhook, {claims: {NAME: VALUE}} or {scope: WORD}"

/* `name` is NULL for a scope. */
static bool add_test(const cgw_value *value, const char *name, char *text, cgw_rule *rule)
{
    size_t len = strlen(text);
    bool is_variable = text[0] == '{' && strchr(text, '}') == text + len - 1;
    if (is_variable)
        text[len - 1] = '\0';
    else if (strchr(text, '{') && strchr(text, '}'))
        return cgw_value_refuse(value, "\"%.60s\": a {variable} must be the %s's whole value", text,
                                name ? "claim" : "scope");
    rule->claims =
        cgw_pool_extend(&value->reader->config->pool, rule->claims, rule->claim_count, sizeof *rule->claims);
    rule->claims[rule->claim_count++] =
        (cgw_claim_test){cgw_reader_keep(value->reader, name),
                         cgw_reader_keep(value->reader, text + is_variable), is_variable};
    rule->names_variable |= is_variable;
    return true;
}

static bool read_claim(const cgw_value *whole, cgw_node_entry entry, cgw_rule *rule)
{
    cgw_value value = {whole->reader, whole->key, .node = entry.value};
    const char *name = entry.key->text;
    if (entry.value->kind == CGW_NODE_LIST)
        return cgw_value_refuse(&value,
                                "a claim is tested against one value; for any of several, give a list of "
                                "rules: [{claims: {%.60s: A}}, {claims: {%.60s: B}}]",
                                name, name);
    if (entry.value->kind == CGW_NODE_MAP)
        return cgw_value_refuse(
            &value, "name a nested claim with dots, as in %.60s.NAME, and put quotes around a \"{variable}\"",
            name);
    if (!*name)
        return cgw_value_refuse(&value, "the claim has no name");
    char *text = cgw_value_text(&value);
    return text && add_test(&value, name, text, rule);
}

static bool read_scopes(const cgw_value *value, cgw_rule *rule)
{
    if (value->node->kind == CGW_NODE_LIST)
        return cgw_value_refuse(value, "for all of several scopes, write {scope: \"A B\"}; for any of them, "
                                       "give a list of rules: [{scope: A}, {scope: B}]");
    char *rest = cgw_value_text(value);
    if (!rest)
        return false;
    if (strstr(rest, ", "))
        return cgw_value_refuse(value, "put only spaces between scopes, as in {scope: \"A B\"}");
    for (char *word; (word = strsep(&rest, " \t\r\n"));)
        if (*word && !add_test(value, NULL, word, rule))
            return false;
    return true;
}

static bool read_tests(const cgw_value *value, cgw_rule *rule)
{
    for (size_t i = 0; i < value->node->count; i++) {
        const cgw_node *key = value->node->entries[i].key;
        if (strcmp(key->text, "claims") != 0 && strcmp(key->text, "scope") != 0)
            return CGW_REFUSE(value->reader, key,
                              "unknown key \"%.60s\"; the keys of a rule are \"claims\" and \"scope\"",
                              key->text);
    }
    const cgw_node *claims = cgw_node_value(value->node, "claims");
    const cgw_node *scope = cgw_node_value(value->node, "scope");
    if (claims ? claims->kind != CGW_NODE_MAP || !claims->count : !scope)
        return cgw_value_refuse(value, "no claim is named; " RULE_FORMS);
    rule->kind = CGW_RULE_CLAIMS;
    for (size_t i = 0; claims && i < claims->count; i++)
        if (!read_claim(value, claims->entries[i], rule))
            return false;
    return !scope || read_scopes(&(cgw_value){value->reader, value->key, .node = scope}, rule);
}

static bool read_rule(const cgw_value *value)
{
    static const char *const words[] = {[CGW_RULE_NOBODY] = "nobody",
                                        [CGW_RULE_ANYONE] = "anyone",
                                        [CGW_RULE_USERS] = "users",
                                        [CGW_RULE_WEBHOOK] = "webhook"};
    cgw_rule *rule = value->target;
    if (value->node->kind == CGW_NODE_MAP)
        return read_tests(value, rule);
    const char *text = cgw_value_text(value);
    if (!text)
        return false;
    for (size_t kind = 0; kind < CGW_COUNT(words); kind++) {
        rule->kind = (cgw_rule_kind)kind;
        if (words[kind] && strcasecmp(words[kind], text) == 0)
            return true;
    }
    return cgw_value_refuse(value, "\"%.60s\" is no rule; " RULE_FORMS, text);
}

static bool check_rule(const cgw_value *value, const cgw_route *route, const cgw_rule *rule)
{
    const cgw_config *config = value->reader->config;
    if ((rule->kind == CGW_RULE_USERS || rule->kind == CGW_RULE_CLAIMS) && !config->auth.jwt.enabled)
        return cgw_value_refuse(
            value,
            "this rule needs tokens; add auth.jwt with an issuer, a secret, a public_key or a jwks_url");
    if (rule->kind == CGW_RULE_WEBHOOK && !config->auth.webhook)
        return cgw_value_refuse(value, "there is no webhook to ask; give its URL as auth.webhook");
    for (size_t i = 0; i < rule->claim_count; i++)
        if (rule->claims[i].is_variable && !cgw_mapping_has_variable(route->mapping, rule->claims[i].value))
            return cgw_value_refuse(value, "{%.60s} is no variable of the channel %.200s",
                                    rule->claims[i].value, route->channel);
    return true;
}

bool cgw_rules_finish(cgw_value list, const cgw_route *route, cgw_rules *rules)
{
    size_t written = rules->count;
    rules->count = 0;
    for (size_t i = 0; i < written; i++) {
        if (rules->at[i].kind == CGW_RULE_NOBODY)
            continue;
        cgw_value item = {list.reader, list.key, .node = cgw_node_item(list.node, i)};
        if (!check_rule(&item, route, &rules->at[i]))
            return false;
        rules->at[rules->count++] = rules->at[i];
    }
    return true;
}

const cgw_type cgw_type_rule = {
    "rule", .read = read_rule, .size = sizeof(cgw_rule),
    .schema = "{\"anyOf\": [{\"enum\": [\"nobody\", \"anyone\", \"users\", \"webhook\"]},"
              " {\"type\": \"string\", \"pattern\": \"\\\\$\\\\{\"},"
              " {\"type\": \"object\", \"minProperties\": 1, \"additionalProperties\": false, \"properties\":"
              "  {\"scope\": {\"type\": \"string\"}, \"claims\": {\"type\": \"object\", \"minProperties\": 1,"
              "   \"additionalProperties\": {\"type\": [\"string\", \"number\", \"boolean\"]}}}}]}"};
