#include <jansson.h>

#include "admin/api.h"
#include "base/alloc.h"
#include "config/load.h"
#include "unit.h"

static const char settings[] =
    "brokers: {main: {url: 'amqp://alice:sesame@[::1]:5672'}}\n"
    "routes: [{channel: '/prices/{symbol}', topic: 'P.{symbol}', subscribe: anyone}]";
static cgw_api api;
static cgw_api_reply reply;

static int open_api(__attribute__((unused)) void **state)
{
    cgw_error err;
    api = (cgw_api){cgw_config_parse("test.yaml", settings, strlen(settings), &err), cgw_process_open(&err),
                    true};
    return api.config && api.process ? 0 : -1;
}

static int close_api(__attribute__((unused)) void **state)
{
    cgw_buf_free(&reply.body);
    cgw_config_unref(api.config);
    cgw_process_close(api.process);
    return 0;
}

static const char *any_argument(const cgw_api_request *request, const char *name)
{
    (void)request, (void)name;
    return "x";
}

static unsigned ask(const char *method, const char *path)
{
    cgw_buf_free(&reply.body);
    reply = cgw_api_answer(&api, &(cgw_api_request){method, path, {.host = "localhost"}, any_argument});
    return reply.status;
}

TEST(off_loopback_without_a_token_there_are_only_health_and_metrics)
{
    api.on_loopback = false;
    const char *closed[] = {"/", "/console.js", "/api/status", "/api/explain", "/api/sessions"};
    for (size_t i = 0; i < CGW_COUNT(closed); i++)
        assert_int_equal(ask("GET", closed[i]), 403);
    assert_int_equal(ask("DELETE", "/api/sessions"), 403);
    assert_non_null(strstr(cgw_buf_string(&reply.body), "admin.token"));
    assert_null(reply.subject);
    assert_int_equal(ask("GET", "/healthz"), 200);
    assert_int_equal(ask("GET", "/metrics"), 200);
}

TEST(ready_lasts_from_the_first_attach_to_the_drain)
{
    assert_int_equal(ask("GET", "/readyz"), 503);
    cgw_stats.attached = true;
    assert_int_equal(ask("HEAD", "/readyz"), 200);
    cgw_stats.draining = true;
    assert_int_equal(ask("GET", "/readyz"), 503);
}

TEST(the_status_is_json_whatever_a_broker_says_and_holds_no_password)
{
    cgw_health_note(&cgw_stats_broker("main")->health, "\"}]\n\xff{");
    assert_int_equal(ask("GET", "/api/status"), 200);
    assert_null(strstr(cgw_buf_string(&reply.body), "sesame"));
    json_t *status = json_loads(cgw_buf_string(&reply.body), JSON_REJECT_DUPLICATES, NULL);
    const char *error, *url;
    assert_int_equal(json_unpack(status, "{s:[{s:s, s:[s]}]}", "brokers", "error", &error, "urls", &url), 0);
    assert_string_equal(error, "\"}]\n\xef\xbf\xbd{");
    assert_string_equal(url, "amqp://[::1]:5672");
    json_decref(status);
}

TEST(the_histogram_adds_up_workers_and_buckets)
{
    cgw_stats.workers[0].latency[0] = 1;
    cgw_stats.workers[CGW_WORKERS_MAX - 1].latency[1] = 20;
    cgw_stats.workers[1].latency[CGW_LATENCY_BOUNDS] = 300;
    ask("GET", "/metrics");
    const char *text = cgw_buf_string(&reply.body);
    assert_non_null(strstr(text, "\"} 1\ncometgw_delivery_latency_seconds_bucket"));
    assert_non_null(strstr(text, "\"} 21\ncometgw_delivery_latency_seconds_bucket{le=\"+Inf\"} 321\n"));
    assert_non_null(strstr(text, "\ncometgw_delivery_latency_seconds_count 321\n"));
}

static unsigned conclude(cgw_admin_kind question, const char *first_report, const char *second_report)
{
    cgw_query query = {.silent = 2};
    cgw_query_add(&query, first_report);
    if (second_report)
        cgw_query_add(&query, second_report);
    cgw_buf_free(&reply.body);
    reply = cgw_api_answer_query(question, &query);
    cgw_query_free(&query);
    return reply.status;
}

#define FIRST_REPORT                                                                                     \
    "{\"matched\":7,\"skipped\":2,\"ended_matched\":1,\"sessions\":[{\"position\":\"1\"},{\"position\":" \
    "\"3\"}],\"ended\":[{\"ended_ms\":4}]}"

TEST(a_search_joins_the_reports_and_admits_to_a_silent_worker)
{
    conclude(CGW_EVENT_INSPECT, FIRST_REPORT,
             "{\"matched\":1,\"ended_matched\":1,\"sessions\":[{\"position\":\"2\"}],\"ended\":[{\"ended_"
             "ms\":5}]}");
    assert_string_equal(cgw_buf_string(&reply.body),
                        "{\"matched\":8,\"skipped\":2,\"next\":null,\"silent_workers\":0,\"sessions\":["
                        "{\"position\":\"1\"},{\"position\":\"2\"},{\"position\":\"3\"}],"
                        "\"ended_matched\":2,\"ended\":[{\"ended_ms\":5},{\"ended_ms\":4}]}");
    conclude(CGW_EVENT_INSPECT, FIRST_REPORT, NULL);
    assert_non_null(strstr(cgw_buf_string(&reply.body), "\"silent_workers\":1"));
    conclude(CGW_EVENT_INSPECT, "null",
             "{\"matched\":9223372036854775807,\"sessions\":[1,[],{\"position\":2}]}");
    assert_non_null(strstr(cgw_buf_string(&reply.body), "\"silent_workers\":1"));
}

TEST(an_eviction_is_done_or_not_found_or_unknown)
{
    assert_int_equal(conclude(CGW_EVENT_EVICT, "false", "true"), 200);
    assert_int_equal(conclude(CGW_EVENT_EVICT, "false", "false"), 404);
    assert_int_equal(conclude(CGW_EVENT_EVICT, "false", NULL), 504);
}

#define WITH_API(test) cmocka_unit_test_setup_teardown(test, open_api, close_api)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_API(off_loopback_without_a_token_there_are_only_health_and_metrics),
        WITH_API(ready_lasts_from_the_first_attach_to_the_drain),
        WITH_API(the_status_is_json_whatever_a_broker_says_and_holds_no_password),
        WITH_API(the_histogram_adds_up_workers_and_buckets),
        WITH_API(a_search_joins_the_reports_and_admits_to_a_silent_worker),
        WITH_API(an_eviction_is_done_or_not_found_or_unknown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
