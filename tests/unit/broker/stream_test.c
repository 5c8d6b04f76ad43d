/* What a real stream cannot be made to show on cue: offsets that jump, and a replica that lags. */
#include "broker/amqp10/stream.h"

#include "unit.h"

typedef struct {
    cgw_stream stream;
    cgw_stream_position position;
    pn_connection_t *connection;
    pn_link_t *link;
} reader;

static void attach(reader *self, cgw_queue_type type)
{
    pn_data_clear(pn_terminus_filter(pn_link_source(self->link)));
    cgw_stream_prepare(&self->stream, &self->position, "log", cgw_dialect_get(CGW_DIALECT_RABBITMQ4), type,
                       pn_link_source(self->link));
}

static cgw_stream_step arrive(reader *self, uint8_t offset)
{
    char bytes[] = "\x00\x53\x72\xc1\x14\x02\xa3\x0fx-stream-offset\x55?\x00\x53\x77\x40";
    *(char *)memchr(bytes, '?', sizeof bytes) = (char)offset;
    cgw_stream_step step = cgw_stream_read(&self->stream, (cgw_text){bytes, sizeof bytes - 1}, 100000);
    if (step == CGW_STREAM_TAKE)
        cgw_stream_take(&self->stream);
    return step;
}

/* It follows a stream whose last offset is 10. */
static int set_up(void **state)
{
    static reader self;
    self = (reader){.connection = pn_connection()};
    self.link = pn_receiver(pn_session(self.connection), "link");
    attach(&self, CGW_QUEUE_TYPE_STREAM);
    assert_int_equal(arrive(&self, 10), CGW_STREAM_SKIP);
    assert_true(cgw_stream_reached_end(&self.stream));
    self.stream.gap = false;
    *state = &self;
    return 0;
}

static int tear_down(void **state)
{
    pn_connection_free(((reader *)*state)->connection);
    return 0;
}

static void a_jump_is_checked_and_a_harmless_one_is_learnt(void **state)
{
    reader *self = *state;
    assert_int_equal(arrive(self, 11), CGW_STREAM_TAKE);
    assert_int_equal(arrive(self, 13), CGW_STREAM_ATTACH_AGAIN);
    attach(self, CGW_QUEUE_TYPE_STREAM);
    assert_int_equal(arrive(self, 11), CGW_STREAM_SKIP);
    assert_int_equal(arrive(self, 13), CGW_STREAM_TAKE);
    assert_int_equal(arrive(self, 15), CGW_STREAM_TAKE);
    assert_false(self->stream.gap);
    assert_int_equal(arrive(self, 18), CGW_STREAM_ATTACH_AGAIN);
}

static void a_jump_made_by_retention_is_a_gap_each_time(void **state)
{
    reader *self = *state;
    assert_int_equal(arrive(self, 20), CGW_STREAM_ATTACH_AGAIN);
    attach(self, CGW_QUEUE_TYPE_STREAM);
    assert_int_equal(arrive(self, 20), CGW_STREAM_TAKE);
    assert_true(self->stream.gap);
    assert_int_equal(arrive(self, 22), CGW_STREAM_ATTACH_AGAIN);
}

static void a_repeat_is_skipped(void **state)
{
    reader *self = *state;
    assert_int_equal(arrive(self, 9), CGW_STREAM_SKIP);
    assert_int_equal(arrive(self, 10), CGW_STREAM_SKIP);
    assert_int_equal(arrive(self, 11), CGW_STREAM_TAKE);
}

static void a_replica_that_lags_is_asked_again(void **state)
{
    reader *self = *state;
    attach(self, CGW_QUEUE_TYPE_STREAM);
    assert_false(cgw_stream_reached_end(&self->stream));
    attach(self, CGW_QUEUE_TYPE_STREAM);
    assert_int_equal(arrive(self, 10), CGW_STREAM_SKIP);
    assert_true(cgw_stream_is_following(&self->stream));
    assert_false(self->stream.gap);
}

static void a_queue_of_unknown_type_is_resumed_until_it_proves_ordinary(void **state)
{
    reader *self = *state;
    attach(self, CGW_QUEUE_TYPE_UNKNOWN);
    assert_true(cgw_stream_is_seeking(&self->stream));
    assert_int_equal(cgw_stream_read(&self->stream, CGW_TEXT("\x00\x53\x77\x40"), 0), CGW_STREAM_TAKE);
    assert_true(self->stream.gap);
    assert_int_equal(self->position.kind, CGW_STREAM_UNKNOWN);
}

#define FOLLOWING(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        FOLLOWING(a_jump_is_checked_and_a_harmless_one_is_learnt),
        FOLLOWING(a_jump_made_by_retention_is_a_gap_each_time),
        FOLLOWING(a_repeat_is_skipped),
        FOLLOWING(a_replica_that_lags_is_asked_again),
        FOLLOWING(a_queue_of_unknown_type_is_resumed_until_it_proves_ordinary),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
