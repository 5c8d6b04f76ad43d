/* The bounds on questions that wait. Calls are started but never run, so nothing touches the network. */
#include "auth/answer.h"
#include "auth/auth.h"
#include "auth/verifier.h"
#include "auth/webhook.h"
#include "base/alloc.h"
#include "config/load.h"
#include "unit.h"

/* Well formed for HS256, and signed by nobody. */
#define TOKEN "eyJhbGciOiJIUzI1NiJ9.e30.AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"

static cgw_ipc *ipc;
static CURLM *multi;
static cgw_config *config;

static void configure(const char *text)
{
    cgw_error err;
    cgw_config_unref(config);
    config = cgw_config_parse("test.yaml", text, strlen(text), &err);
    assert_non_null(config);
}

static int set_up(void **state)
{
    (void)state;
    ipc = cgw_ipc_new(1);
    multi = curl_multi_init();
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    curl_multi_cleanup(multi);
    cgw_ipc_free(ipc);
    cgw_config_unref(config);
    config = NULL;
    return 0;
}

static cgw_auth_event *token_question(void)
{
    cgw_auth_event *event = (void *)CGW_NEW_AUTH_EVENT(CGW_EVENT_VERIFY, .id = 1);
    event->token = cgw_strdup(TOKEN);
    return event;
}

static cgw_auth_event *webhook_question(void)
{
    cgw_auth_event *event = (void *)CGW_NEW_AUTH_EVENT(CGW_EVENT_AUTHORIZE, .id = 1);
    event->channel = cgw_strdup("/a");
    return event;
}

/* Of the decisions since the last call. */
static void expect_refusals(int with_401, int with_503)
{
    CGW_MAILBOX_EACH (event, ipc->workers[0]) {
        int code = ((cgw_auth_event *)event)->status.code;
        assert_true(code == 401 || code == 503);
        --*(code == 401 ? &with_401 : &with_503);
        cgw_event_free(event);
    }
    assert_int_equal(with_401, 0);
    assert_int_equal(with_503, 0);
}

TEST(only_so_many_tokens_wait_to_be_checked)
{
    configure("auth: {jwt: {secret: a}}");
    for (int i = 0; i <= CGW_QUESTIONS_MAX; i++)
        cgw_mailbox_post(ipc->auth, &token_question()->head);
    cgw_auth_stop(cgw_auth_start(config, ipc, &(cgw_error){0}));
    expect_refusals(CGW_QUESTIONS_MAX, 1);
}

TEST(only_so_many_tokens_wait_for_keys_and_a_reload_judges_them)
{
    cgw_verifier verifier = {.ipc = ipc, .multi = multi};
    configure("auth: {jwt: {jwks_url: 'http://127.0.0.1'}}");
    assert_true(cgw_verifier_configure(&verifier, &config->auth.jwt, &(cgw_error){0}));
    for (int i = 0; i < CGW_QUESTIONS_MAX; i++)
        cgw_verifier_verify(&verifier, token_question());
    expect_refusals(0, 0);
    cgw_verifier_verify(&verifier, token_question());
    expect_refusals(0, 1);

    assert_true(cgw_verifier_configure(&verifier, &(cgw_jwt_config){.secret = "a"}, &(cgw_error){0}));
    expect_refusals(CGW_QUESTIONS_MAX, 0);
    cgw_verifier_free(&verifier);
}

TEST(tokens_that_wait_are_dropped_at_the_end)
{
    cgw_verifier verifier = {.ipc = ipc, .multi = multi};
    configure("auth: {jwt: {jwks_url: 'http://127.0.0.1'}}");
    assert_true(cgw_verifier_configure(&verifier, &config->auth.jwt, &(cgw_error){0}));
    cgw_verifier_verify(&verifier, token_question());
    cgw_verifier_free(&verifier);
    expect_refusals(0, 0);
}

TEST(only_so_many_questions_wait_for_the_webhook)
{
    cgw_webhook webhook;
    configure("auth: {webhook: 'http://127.0.0.1', webhook_calls: 2, webhook_timeout: 1m}");
    cgw_webhook_init(&webhook, ipc, multi, config);
    for (int i = 0; i < 2 + CGW_QUESTIONS_MAX; i++)
        cgw_webhook_ask(&webhook, webhook_question());
    expect_refusals(0, 0);
    cgw_webhook_ask(&webhook, webhook_question());
    expect_refusals(0, 1);
    cgw_webhook_free(&webhook);
}

static void assert_makes_way(const char *user)
{
    cgw_webhook webhook;
    configure("auth: {webhook: 'http://127.0.0.1', webhook_calls: 2, webhook_timeout: 1m}");
    cgw_webhook_init(&webhook, ipc, multi, config);
    for (int i = 0; i < 2 + CGW_QUESTIONS_MAX; i++) {
        cgw_auth_event *question = webhook_question();
        question->id = 2;
        question->identity = user ? cgw_identity_new(user, CGW_TEXT("{}"), 0, 0) : NULL;
        question->address.s6_addr[0] = !user;
        cgw_webhook_ask(&webhook, question);
    }
    cgw_webhook_ask(&webhook, webhook_question());
    cgw_auth_event *refusal = (void *)cgw_mailbox_take_all(ipc->workers[0]);
    assert_null(refusal->head.next);
    assert_int_equal(refusal->id, 2);
    cgw_event_free(&refusal->head);
    cgw_webhook_free(&webhook);
}

TEST(a_client_who_fills_the_queue_for_the_webhook_makes_way_for_others)
{
    assert_makes_way("alice");
    assert_makes_way(NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(only_so_many_tokens_wait_to_be_checked, set_up, tear_down),
        cmocka_unit_test_setup_teardown(only_so_many_tokens_wait_for_keys_and_a_reload_judges_them, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(tokens_that_wait_are_dropped_at_the_end, set_up, tear_down),
        cmocka_unit_test_setup_teardown(only_so_many_questions_wait_for_the_webhook, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_client_who_fills_the_queue_for_the_webhook_makes_way_for_others,
                                        set_up, tear_down),
    };
    curl_global_init(CURL_GLOBAL_DEFAULT);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    curl_global_cleanup();
    return failures;
}
