#include "sample.h"

#define STAFF "{issuer: 'https://id/desk', audience: app}"
#define AUTH(keys) ROUTE "auth: {" keys "}"

TEST(an_issuer_alone_is_found_by_discovery)
{
    const cgw_jwt_config *jwt = must_parse(AUTH("jwt: " STAFF))->auth.jwt.at;
    assert_string_equal(jwt->discovery_url, "https://id/desk/.well-known/openid-configuration");
    assert_string_equal(jwt->provider.user_claim, "sub");
    assert_string_equal(must_parse(AUTH("jwt: {issuer: 'https://id/'}"))->auth.jwt.at->discovery_url,
                        "https://id/.well-known/openid-configuration");
    assert_null(must_parse(AUTH("jwt: {issuer: id, secret: " SECRET "}"))->auth.jwt.at->discovery_url);
    assert_fault(AUTH("jwt: {issuer: ^id.example.com}"), "OpenID discovery needs");
    assert_fault(AUTH("jwt: {issuer: ^'https://id/.well-known/openid-configuration'}"), "the issuer itself");
    assert_warning(AUTH("jwt: ^{issuer: 'https://id'}"), "without an `audience`");
    assert_no_warning(AUTH("jwt: {issuer: 'https://id', claims: {client_id: desk}}"));
}

TEST(nothing_empty_lifts_a_check)
{
    assert_fault(AUTH("^jwt: []"), "give one");
    assert_fault(AUTH("jwt: ^{}"), "exactly one of");
    assert_fault(AUTH("jwt: {issuer: 'https://id', claims: ^{}}"), "no claim is named");
    assert_fault(AUTH("jwt: {issuer: 'https://id', claims: {a: ^[]}}"), "NAME: VALUE");
    assert_fault(AUTH("jwt: {issuer: 'https://id', ^algorithms: []}"), "give one");
    assert_fault(AUTH("jwt: {issuer: 'https://id', ^logout_audience: []}"), "give one");
    assert_fault(AUTH("introspection: {url: 'https://id', ^audience: []}"), "give one");
    assert_fault(JWT "routes: [{channel: /a, publish: {scope: ^''}}]", "empty");
    assert_fault(JWT "routes: [{channel: /a, publish: {scope: ^[a, b]}}]", "list of rules");
}

TEST(algorithms_must_suit_the_keys)
{
    assert_int_equal(
        must_parse(AUTH("jwt: {issuer: 'https://id', algorithms: [eddsa, RS256]}"))->auth.jwt.at->algorithms,
        CGW_ONLY(CGW_EDDSA) | CGW_ONLY(CGW_RS256));
    assert_fault(AUTH("jwt: {issuer: 'https://id', algorithms: ^HS256}"), "HS256 is for a `secret`");
}

TEST(two_issuers_share_users_only_if_the_file_says_so)
{
    assert_fault(AUTH("jwt: [" STAFF ", ^{issuer: 'https://b', audience: app}]"), "`user_prefix` of its own");
    assert_fault(AUTH("jwt: [" STAFF ", ^" STAFF "]"), "an earlier entry has this `issuer`");
    assert_fault(AUTH("jwt: [^{secret: " SECRET "}, " STAFF "]"), "each needs an `issuer`");
    assert_no_warning(AUTH("jwt: [" STAFF ", {issuer: 'https://b', audience: app, shares_users: true}]"));
    const cgw_jwt_config *entries =
        must_parse(AUTH("jwt: [" STAFF ", {issuer: 'https://b', user_prefix: 'b:'}]"))->auth.jwt.at;
    assert_int_equal(entries[0].provider.longer_prefixes.count, 1);
    assert_int_equal(entries[1].provider.longer_prefixes.count, 0);

    assert_no_warning(AUTH("jwt: " STAFF ", introspection: {url: 'https://id/check'}"));
    assert_warning(AUTH("jwt: " STAFF ", introspection: ^{url: 'https://b/check'}"), "`user_prefix`");
    assert_no_warning(
        AUTH("jwt: " STAFF ", introspection: {url: 'https://b/check', issuer: 'https://id/desk'}"));
    assert_warning(
        AUTH("jwt: " STAFF ", introspection: ^{url: 'https://id/check', issuer: 'https://id/shop'}"),
        "`user_prefix`");
    assert_warning(AUTH("jwt: {issuer: 'https://id', audience: app, user_prefix: 'a:'},"
                        " introspection: ^{url: 'https://b/check', user_prefix: 'a:'}"),
                   "`user_prefix`");
}

TEST(any_provider_may_name_the_one_cookie)
{
    const cgw_config *config = must_parse(AUTH("introspection: {url: 'https://id', cookie: a, query: true}"));
    assert_true(config->auth.jwt.enabled && config->auth.jwt.query);
    assert_string_equal(config->auth.jwt.cookie, "a");
    assert_fault(AUTH("jwt: {secret: " SECRET ", cookie: a}, introspection: {url: 'https://id', cookie: ^b}"),
                 "one cookie serves all");
    assert_fault(AUTH("introspection: ^{url: 'https://id', client_id: gw}"), "give both");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_issuer_alone_is_found_by_discovery),
        cmocka_unit_test(nothing_empty_lifts_a_check),
        cmocka_unit_test(algorithms_must_suit_the_keys),
        cmocka_unit_test(two_issuers_share_users_only_if_the_file_says_so),
        cmocka_unit_test(any_provider_may_name_the_one_cookie),
    };
    return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
