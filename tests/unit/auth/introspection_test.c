/* What an introspection answer means, and the cache of answers. */
#include "auth/claims.h"
#include "auth/token_cache.h"
#include "config/load.h"
#include "unit.h"

enum { NOW_MS = 1000000 };

static cgw_identity *identity;

static int forget_identity(void **state)
{
    (void)state;
    cgw_identity_unref(identity);
    identity = NULL;
    return 0;
}

/* `keys` go under `introspection`, whose endpoint is at the host of the issuer with the prefix "p:". */
static cgw_token_result judge(const char *keys, const char *answer)
{
    cgw_error err;
    CGW_AUTO_FREE char *text = cgw_format("auth: {jwt: [{issuer: 'http://127.0.0.1/p', user_prefix: 'p:'},"
                                          " {issuer: staff, secret: a, user_prefix: 's:'}],"
                                          " introspection: {url: 'http://127.0.0.1', %s}}",
                                          keys);
    cgw_config *config = cgw_config_parse("test.yaml", text, strlen(text), &err);
    forget_identity(NULL);
    cgw_token_result result =
        cgw_claims_judge_answer(cgw_text_of(answer), "the-token", &config->auth, NOW_MS, &identity, &err);
    cgw_config_unref(config);
    assert_int_equal(identity != NULL, result == CGW_TOKEN_GOOD);
    return result;
}

TEST(only_a_plain_yes_lets_a_token_in)
{
    assert_int_equal(judge("", "{\"active\":true,\"sub\":\"a\"}"), CGW_TOKEN_GOOD);
    assert_int_equal(judge("", "{\"active\":false,\"sub\":\"a\"}"), CGW_TOKEN_UNFIT);
    const char *unclear[] = {"",
                             "[]",
                             "<html>",
                             "{\"sub\":\"a\"}",
                             "{\"active\":\"true\",\"sub\":\"a\"}",
                             "{\"active\":false,\"active\":true,\"sub\":\"a\"}"};
    for (size_t i = 0; i < CGW_COUNT(unclear); i++)
        assert_int_equal(judge("", unclear[i]), CGW_TOKEN_MALFORMED);
}

TEST(an_active_token_is_judged_like_a_signed_one)
{
    assert_int_equal(judge("", "{\"active\":true}"), CGW_TOKEN_UNFIT);
    assert_int_equal(judge("", "{\"active\":true,\"sub\":\"a\",\"exp\":1000}"), CGW_TOKEN_TOO_OLD);
    assert_int_equal(judge("", "{\"active\":true,\"sub\":\"a\",\"token_type\":\"Refresh\"}"),
                     CGW_TOKEN_UNFIT);
    assert_int_equal(judge("audience: app", "{\"active\":true,\"sub\":\"a\"}"), CGW_TOKEN_UNFIT);
    assert_int_equal(judge("issuer: id", "{\"active\":true,\"sub\":\"a\",\"iss\":\"x\"}"), CGW_TOKEN_UNFIT);
    assert_int_equal(judge("claims: {cid: [x, y]}", "{\"active\":true,\"sub\":\"a\",\"cid\":\"y\"}"),
                     CGW_TOKEN_GOOD);
}

TEST(the_claims_hold_neither_nulls_nor_the_token)
{
    judge("issuer: id", "{\"active\":true, \"nbf\":null, \"sub\":\"a\", \"jti\":\"the-token\"}");
    assert_string_equal(identity->claims, "{\"active\":true,\"sub\":\"a\",\"iss\":\"id\"}");
}

TEST(an_issuer_has_one_prefix_for_both_kinds_of_token)
{
    judge("", "{\"active\":true,\"sub\":\"a\",\"iss\":\"http://127.0.0.1/p\"}");
    assert_string_equal(identity->user, "p:a");
    judge("issuer: 'http://127.0.0.1/p'", "{\"active\":true,\"sub\":\"a\"}");
    assert_string_equal(identity->user, "p:a");
    judge("user_prefix: 'i:', issuer: 'http://127.0.0.1/p'",
          "{\"active\":true,\"sub\":\"a\",\"iss\":\"http://127.0.0.1/p\"}");
    assert_string_equal(identity->user, "i:a");
    assert_int_equal(judge("", "{\"active\":true,\"sub\":\"p:a\"}"), CGW_TOKEN_UNFIT);
}

TEST(an_endpoint_cannot_pass_for_another_issuer)
{
    const char *as_staff = "{\"active\":true,\"sub\":\"a\",\"iss\":\"staff\"}";
    assert_int_equal(judge("", as_staff), CGW_TOKEN_UNFIT);
    assert_int_equal(judge("user_prefix: 'i:'", as_staff), CGW_TOKEN_UNFIT);
    assert_int_equal(judge("issuer: staff", as_staff), CGW_TOKEN_GOOD);
    assert_int_equal(judge("user_prefix: 's:'", as_staff), CGW_TOKEN_GOOD);
    assert_int_equal(
        judge("user_prefix: 'i:'", "{\"active\":true,\"sub\":\"a\",\"iss\":\"http://127.0.0.1/p\"}"),
        CGW_TOKEN_UNFIT);
    assert_int_equal(judge("", "{\"active\":true,\"sub\":\"a\",\"iss\":\"its own\"}"), CGW_TOKEN_GOOD);
}

TEST(the_cache_forgets_by_age_and_by_size)
{
    cgw_token_cache cache;
    cgw_token_digest a = cgw_token_digest_of("a"), b = cgw_token_digest_of("b"), c = cgw_token_digest_of("c");
    cgw_verdict verdict = {.status = {401}, .cause = "no"};
    cgw_token_cache_init(&cache, SIZE_MAX);
    cgw_token_cache_put(&cache, &a, &verdict, 10);
    cache.capacity = 2 * cache.size;
    assert_string_equal(cgw_token_cache_get(&cache, &a, 9)->cause, "no");
    assert_null(cgw_token_cache_get(&cache, &a, 10));

    cgw_token_cache_put(&cache, &b, &verdict, 20);
    cgw_token_cache_put(&cache, &a, &verdict, 30);
    cgw_token_cache_put(&cache, &c, &verdict, 40);
    assert_null(cgw_token_cache_get(&cache, &b, 0));
    assert_non_null(cgw_token_cache_get(&cache, &a, 29));
    cgw_token_cache_expire(&cache, 30);
    assert_int_equal(cache.by_digest.count, 1);
    cgw_token_cache_clear(&cache);
    assert_int_equal(cache.size, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_plain_yes_lets_a_token_in),
        cmocka_unit_test(an_active_token_is_judged_like_a_signed_one),
        cmocka_unit_test(the_claims_hold_neither_nulls_nor_the_token),
        cmocka_unit_test(an_issuer_has_one_prefix_for_both_kinds_of_token),
        cmocka_unit_test(an_endpoint_cannot_pass_for_another_issuer),
        cmocka_unit_test(the_cache_forgets_by_age_and_by_size),
    };
    return cmocka_run_group_tests(tests, NULL, forget_identity);
}
