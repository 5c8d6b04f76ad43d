#include "access/rule.h"
#include "base/alloc.h"
#include "config/load.h"
#include "unit.h"

/* `route` is the inside of a YAML flow mapping. */
static cgw_config *config_with(const char *route)
{
    char *text =
        cgw_format("auth: {jwt: {secret: 0123456789abcdef0123456789abcdef}, webhook: 'http://127.0.0.1:1'}\n"
                   "brokers: {main: {url: 'amqp://127.0.0.1'}}\n"
                   "routes: [{%s}]\n",
                   route);
    cgw_error err;
    cgw_config *config = cgw_config_parse("test.yaml", text, strlen(text), &err);
    free(text);
    if (!config)
        fail_msg("%s", err.text);
    return config;
}

static cgw_identity *alice_with(const char *claims)
{
    return claims ? cgw_identity_new("alice", cgw_text_of(claims), 0, 0) : NULL;
}

/* `claims` is NULL for a session without a token. */
static cgw_decision decide(const char *rules, const char *name, const char *claims)
{
    char *route = cgw_format("channel: '/a/{id}', publish: anyone, subscribe: %s", rules);
    cgw_config *config = config_with(route);
    cgw_identity *identity = alice_with(claims);
    cgw_decision decision = cgw_rules_decide(&config->routes->subscribe, config->routes, name, identity);
    cgw_identity_unref(identity);
    cgw_config_unref(config);
    free(route);
    return decision;
}

TEST(each_kind_of_rule)
{
    assert_int_equal(decide("nobody", "/a/1", "{}"), CGW_DENY);
    assert_int_equal(decide("nobody", "/a/1", NULL), CGW_DENY);
    assert_int_equal(decide("anyone", "/a/1", NULL), CGW_ALLOW);
    assert_int_equal(decide("users", "/a/1", "{}"), CGW_ALLOW);
    assert_int_equal(decide("users", "/a/1", NULL), CGW_NEEDS_TOKEN);
    assert_int_equal(decide("webhook", "/a/1", NULL), CGW_ASK_WEBHOOK);
    assert_int_equal(decide("{claims: {role: x}}", "/a/1", NULL), CGW_NEEDS_TOKEN);
    assert_int_equal(decide("{claims: {role: x}}", "/a/*", "{\"role\":\"x\"}"), CGW_ALLOW);
}

TEST(all_claims_of_a_rule_must_hold)
{
    const char *rule = "{claims: {level: 3, verified: true}}";
    assert_int_equal(decide(rule, "/a/1", "{\"level\":3,\"verified\":true}"), CGW_ALLOW);
    assert_int_equal(decide(rule, "/a/1", "{\"level\":3}"), CGW_DENY);
    assert_int_equal(decide(rule, "/a/1", "{\"verified\":true}"), CGW_DENY);
}

TEST(a_scope_is_a_whole_word_of_scope_or_scp)
{
    const char *granted[] = {"{\"scope\":\"a:read\"}", "{\"scope\":\" x  a:read y\"}",
                             "{\"scp\":\"x a:read\"}", "{\"scope\":\"x\",\"scp\":[\"y\",\"a:read\"]}",
                             "{\"scope\":[\"a:read\"]}"};
    const char *denied[] = {"{}",
                            "{\"scope\":\"a:readonly xa:read a:rea A:read\"}",
                            "{\"scope\":\"x,a:read\"}",
                            "{\"scp\":[\"x a:read\"]}",
                            "{\"scope\":{\"a:read\":1}}",
                            "{\"scopes\":\"a:read\"}"};
    for (size_t i = 0; i < CGW_COUNT(granted); i++)
        assert_int_equal(decide("{scope: 'a:read'}", "/a/*", granted[i]), CGW_ALLOW);
    for (size_t i = 0; i < CGW_COUNT(denied); i++)
        assert_int_equal(decide("{scope: 'a:read'}", "/a/1", denied[i]), CGW_DENY);
    assert_int_equal(decide("{scope: x}", "/a/1", NULL), CGW_NEEDS_TOKEN);
}

TEST(all_scopes_and_claims_of_a_rule_must_hold)
{
    const char *rule = "{scope: 'x {id}', claims: {level: 3}}";
    assert_int_equal(decide(rule, "/a/y", "{\"scope\":\"y x\",\"level\":3}"), CGW_ALLOW);
    assert_int_equal(decide(rule, "/a/z", "{\"scope\":\"y x\",\"level\":3}"), CGW_DENY);
    assert_int_equal(decide(rule, "/a/y", "{\"scope\":\"y\",\"level\":3}"), CGW_DENY);
    assert_int_equal(decide(rule, "/a/y", "{\"scope\":\"y x\"}"), CGW_DENY);
}

TEST(any_rule_of_a_list_allows_and_the_webhook_comes_last)
{
    assert_int_equal(decide("[{claims: {role: x}}, {claims: {role: y}}]", "/a/1", "{\"role\":\"y\"}"),
                     CGW_ALLOW);
    assert_int_equal(decide("[webhook, {claims: {role: x}}]", "/a/1", "{\"role\":\"x\"}"), CGW_ALLOW);
    assert_int_equal(decide("[webhook, {claims: {role: x}}]", "/a/1", "{}"), CGW_ASK_WEBHOOK);
    assert_int_equal(decide("[webhook, users]", "/a/1", NULL), CGW_ASK_WEBHOOK);
    assert_int_equal(decide("[users, webhook]", "/a/1", NULL), CGW_ASK_WEBHOOK);
}

TEST(a_claim_may_name_the_channel_but_never_a_pattern)
{
    const char *rule = "{claims: {accounts: '{id}'}}";
    const char *claims = "{\"accounts\":[17,\"Z\\u00fcrich\",\"*\",\"**\"]}";
    assert_int_equal(decide(rule, "/a/17", claims), CGW_ALLOW);
    assert_int_equal(decide(rule, "/a/Z~C3~BCrich", claims), CGW_ALLOW);
    assert_int_equal(decide(rule, "/a/1", claims), CGW_DENY);
    assert_int_equal(decide(rule, "/a/17~00", claims), CGW_DENY);
    assert_int_equal(decide(rule, "/a/*", claims), CGW_DENY);
    assert_int_equal(decide(rule, "/a/**", claims), CGW_DENY);
    assert_int_equal(decide(rule, "/a/*", NULL), CGW_DENY);
}

static cgw_map_result target_of(const char *channel, const char *claims, cgw_target *out)
{
    cgw_config *config =
        config_with("channel: '/own/{user}', topic: 'own.{user}.{claims.org.team}', subscribe: users");
    cgw_identity *identity = alice_with(claims);
    cgw_map_result result = cgw_identity_target(identity, config->routes->mapping, channel, out);
    cgw_identity_unref(identity);
    cgw_config_unref(config);
    return result;
}

TEST(the_identity_fills_in_an_address)
{
    cgw_target target;
    assert_int_equal(target_of("/own/alice", "{\"org\": {\"team\": \"a.>\"}}", &target), CGW_MAPPED);
    assert_string_equal(target.address, "own.alice.a~2E~3E");
    assert_int_equal(target_of("/own/alice", "{\"org\":{\"team\":12}}", &target), CGW_MAPPED);
    assert_string_equal(target.address, "own.alice.12");
    assert_int_equal(target_of("/own/bob", "{\"org\":{\"team\":12}}", &target), CGW_MAP_NOT_OWN);

    const char *unfit[] = {NULL,
                           "{}",
                           "{\"org\":{\"team\":\"\"}}",
                           "{\"org\":{\"team\":[1]}}",
                           "{\"org\":{\"team\":{}}}",
                           "{\"org\":{\"team\":null}}"};
    for (size_t i = 0; i < CGW_COUNT(unfit); i++)
        assert_int_equal(target_of("/own/alice", unfit[i], &target), CGW_MAP_NO_IDENTITY);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_of_rule),
        cmocka_unit_test(all_claims_of_a_rule_must_hold),
        cmocka_unit_test(a_scope_is_a_whole_word_of_scope_or_scp),
        cmocka_unit_test(all_scopes_and_claims_of_a_rule_must_hold),
        cmocka_unit_test(any_rule_of_a_list_allows_and_the_webhook_comes_last),
        cmocka_unit_test(a_claim_may_name_the_channel_but_never_a_pattern),
        cmocka_unit_test(the_identity_fills_in_an_address),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
