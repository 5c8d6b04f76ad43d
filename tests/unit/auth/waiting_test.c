/* The bounds on questions that wait. Calls are started but never run, so nothing touches the network. */
#include "auth/answer.h"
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
static cgw_verifier verifier;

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
    cgw_verifier_init(&verifier, ipc, multi);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    cgw_verifier_free(&verifier);
    curl_multi_cleanup(multi);
    cgw_ipc_free(ipc);
    cgw_config_unref(config);
    config = NULL;
    return 0;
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

static void start(const char *text)
{
    configure(text);
    assert_true(cgw_verifier_configure(&verifier, &config->auth, &(cgw_error){0}));
}

/* The question's id is the first byte of its address too. */
static void ask(uint8_t client, const char *token)
{
    cgw_auth_event *event =
        (void *)CGW_NEW_AUTH_EVENT(CGW_EVENT_VERIFY, .id = client, .token = cgw_strdup(token));
    event->address.s6_addr[0] = client;
    cgw_verifier_verify(&verifier, event);
}

static void check_all(void)
{
    while (cgw_verifier_has_work(&verifier))
        cgw_verifier_tick(&verifier);
}

TEST(a_client_who_fills_the_queue_of_tokens_makes_way_and_takes_turns)
{
    start("auth: {jwt: {secret: a}}");
    for (int i = 0; i < CGW_QUESTIONS_MAX; i++)
        ask(1, "x");
    ask(2, "x");
    expect_refusals(0, 1);
    check_all();
    int place = 0;
    CGW_MAILBOX_EACH (event, ipc->workers[0]) {
        assert_int_equal(((cgw_auth_event *)event)->id, ++place == 2 ? 2 : 1);
        cgw_event_free(event);
    }
    assert_int_equal(place, CGW_QUESTIONS_MAX);
}

TEST(only_so_many_tokens_wait_for_keys_and_a_reload_judges_them)
{
    start("auth: {jwt: {jwks_url: 'http://127.0.0.1'}}");
    for (int i = 0; i < CGW_QUESTIONS_MAX; i++)
        ask(1, TOKEN);
    check_all();
    expect_refusals(0, 0);
    ask(1, TOKEN);
    check_all();
    expect_refusals(0, 1);

    cgw_config *before = cgw_config_ref(config);
    start("auth: {jwt: {secret: a}}");
    cgw_config_unref(before);
    check_all();
    expect_refusals(CGW_QUESTIONS_MAX, 0);
}

TEST(only_so_many_tokens_wait_for_introspection_and_are_dropped_at_the_end)
{
    start("auth: {jwt: {jwks_url: 'http://127.0.0.1'},"
          " introspection: {url: 'http://127.0.0.1', calls: 1, timeout: 1m}}");
    ask(1, TOKEN);
    for (int i = 0; i <= CGW_QUESTIONS_MAX; i++) {
        ask(1, "same"); /* one call, and those that share it */
        check_all();
    }
    for (int i = 0; i < CGW_QUESTIONS_MAX; i++)
        ask(1, "other");
    check_all();
    expect_refusals(0, 0);
    ask(1, "same");
    ask(1, "third");
    check_all();
    expect_refusals(0, 2);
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
        cmocka_unit_test_setup_teardown(a_client_who_fills_the_queue_of_tokens_makes_way_and_takes_turns,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(only_so_many_tokens_wait_for_keys_and_a_reload_judges_them, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(only_so_many_tokens_wait_for_introspection_and_are_dropped_at_the_end,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(only_so_many_questions_wait_for_the_webhook, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_client_who_fills_the_queue_for_the_webhook_makes_way_for_others,
                                        set_up, tear_down),
    };
    curl_global_init(CURL_GLOBAL_DEFAULT);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    curl_global_cleanup();
    return failures;
}
