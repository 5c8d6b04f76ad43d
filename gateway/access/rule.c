#include "access/rule.h"

#include "access/claim.h"

bool cgw_claim_test_holds(const cgw_claim_test *test, const char *value, const cgw_identity *identity)
{
    cgw_text claims = cgw_text_of(identity->claims);
    return test->name ? cgw_claim_holds(cgw_claim_find(claims, test->name), value)
                      : cgw_claims_have_scope(claims, value);
}

static bool passes(const cgw_claim_test *test, const cgw_route *route, const char *channel,
                   const cgw_identity *identity)
{
    char segment[CGW_CHANNEL_MAX + 1];
    if (test->is_variable && !cgw_mapping_variable(route->mapping, channel, test->value, segment))
        return false;
    return cgw_claim_test_holds(test, test->is_variable ? segment : test->value, identity);
}

static cgw_decision decide_claims(const cgw_rule *rule, const cgw_route *route, const char *name,
                                  const cgw_identity *identity)
{
    if (rule->names_variable && cgw_channel_classify(name, strlen(name)) != CGW_NAME_CHANNEL)
        return CGW_DENY;
    if (!identity)
        return CGW_NEEDS_TOKEN;
    for (size_t i = 0; i < rule->claim_count; i++)
        if (!passes(&rule->claims[i], route, name, identity))
            return CGW_DENY;
    return CGW_ALLOW;
}

static cgw_decision decide(const cgw_rule *rule, const cgw_route *route, const char *name,
                           const cgw_identity *identity)
{
    switch (rule->kind) {
    case CGW_RULE_ANYONE:
        return CGW_ALLOW;
    case CGW_RULE_USERS:
        return identity ? CGW_ALLOW : CGW_NEEDS_TOKEN;
    case CGW_RULE_CLAIMS:
        return decide_claims(rule, route, name, identity);
    case CGW_RULE_WEBHOOK:
        return CGW_ASK_WEBHOOK;
    case CGW_RULE_NOBODY:
        break;
    }
    return CGW_DENY;
}

cgw_decision cgw_rules_decide(const cgw_rules *rules, const cgw_route *route, const char *name,
                              const cgw_identity *identity)
{
    cgw_decision best = CGW_DENY;
    for (size_t i = 0; i < rules->count; i++) {
        cgw_decision decision = decide(&rules->at[i], route, name, identity);
        if (decision == CGW_ALLOW)
            return CGW_ALLOW;
        if (decision != CGW_DENY && best != CGW_ASK_WEBHOOK)
            best = decision;
    }
    return best;
}
