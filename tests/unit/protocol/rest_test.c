/* The plain stream, from its row in the table to its bytes, on a connection that the test keeps busy. */
#include "protocol/rest/rest.h"

#include "config/load.h"
#include "ipc/worker_worker.h"
#include "protocol/bayeux/bayeux.h"
#include "protocol/protocols.h"
#include "unit.h"

#define STAGED(test) cmocka_unit_test_setup_teardown(test, start, stop)

enum { STREAM = 1 << 8 };

static struct stage {
    cgw_host host;
    cgw_ipc *ipc;
    cgw_buf written;
    int status;
} stage;

static bool write_slowly(cgw_host *host, cgw_transport_id id, void *nearby, cgw_output *output)
{
    (void)host, (void)id, (void)nearby;
    cgw_buf_add(&stage.written, cgw_buf_text(&output->text));
    stage.status = output->status;
    return false;
}

static int start(void **state)
{
    (void)state;
    const char *text = "routes: [{channel: /chat/**, subscribe: anyone}]";
    cgw_config *config = cgw_config_parse("stage.yaml", text, strlen(text), &(cgw_error){0});
    stage = (struct stage){{write_slowly, {1000000, 1000, 1700000000000}}, cgw_ipc_new(1)};
    stage.host.manager = cgw_session_manager_new(&stage.host.now, stage.ipc, 0, config);
    cgw_config_unref(config);
    return 0;
}

static int stop(void **state)
{
    (void)state;
    cgw_protocols_stop(&stage.host);
    cgw_ipc_free(stage.ipc);
    cgw_buf_free(&stage.written);
    return 0;
}

static void give_channel(void *channel, cgw_parameter_visitor *visit, void *context)
{
    visit(context, CGW_TEXT("channel"), cgw_text_of(channel));
}

static void open_stream(char *channel)
{
    CGW_AUTO_BUF(scratch);
    cgw_http_request http = {CGW_HTTP_GET, "stream", .each_parameter = give_channel, .query = channel};
    cgw_request request = {&cgw_rest_stream, .transport_id = STREAM};
    assert_int_equal(cgw_rest_stream.read_request(&http, &request, &scratch).code, 0);
    cgw_protocols_request(&stage.host, &request);
}

static const char *flush(void)
{
    stage.written.len = 0;
    cgw_session_manager_flush(stage.host.manager);
    return cgw_buf_string(&stage.written);
}

static const cgw_protocol *protocol_for(unsigned method, const char *name)
{
    return cgw_protocol_for(&(cgw_http_request){method, name, .path = "/", .config = &(cgw_config){0}});
}

TEST(only_a_get_of_its_name_is_a_plain_stream)
{
    assert_ptr_equal(protocol_for(CGW_HTTP_GET, "stream"), &cgw_rest_stream);
    assert_ptr_equal(protocol_for(CGW_HTTP_UPGRADE, "stream"), &cgw_bayeux);
    assert_ptr_equal(protocol_for(CGW_HTTP_OTHER, "stream"), &cgw_bayeux);
    assert_ptr_equal(protocol_for(CGW_HTTP_GET, "streams"), &cgw_bayeux);
    assert_null(protocol_for(CGW_HTTP_GET, NULL));
}

TEST(an_event_waits_until_the_last_output_is_written)
{
    open_stream("/chat/*");
    assert_string_equal(cgw_buf_string(&stage.written), "retry: 2000\n\n");
    cgw_event *event = CGW_NEW_WORKER_EVENT(
        CGW_EVENT_BROADCAST, .message = cgw_message_new(&(cgw_draft){"/chat/a", CGW_TEXT("1")}),
        .id = cgw_session_manager_config(stage.host.manager)->routes[0].id);
    cgw_session_manager_read(stage.host.manager, event);
    cgw_event_free(event);
    assert_string_equal(flush(), "");
    cgw_protocols_written(&stage.host, STREAM);
    assert_string_equal(flush(), "data: {\"channel\":\"/chat/a\",\"data\":1}\n\n");

    cgw_protocols_closed(&stage.host, STREAM);
    assert_int_equal(stage.ipc->sessions, 0);
}

TEST(a_refused_stream_gets_a_status_and_leaves_no_session)
{
    open_stream("/other");
    assert_int_equal(stage.status, 403);
    assert_int_equal(stage.ipc->sessions, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_get_of_its_name_is_a_plain_stream),
        STAGED(an_event_waits_until_the_last_output_is_written),
        STAGED(a_refused_stream_gets_a_status_and_leaves_no_session),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
