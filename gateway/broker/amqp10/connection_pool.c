#include "broker/amqp10/connection_pool.h"

#include <assert.h>

#include "base/clock.h"
#include "broker/amqp10/receiver.h"
#include "broker/amqp10/sender.h"

struct cgw_switchboard {
    cgw_wire wire;
    cgw_loop loop;
    cgw_switchboard_calls *calls;
    cgw_list lines;
    int64_t armed_ms; /* the proactor has only one timer */
};

/* One broker. */
typedef struct {
    cgw_uplink uplink;
    cgw_switchboard *board;
    cgw_list in_board;
    cgw_manager *manager;
    cgw_binding_watch watch;
    cgw_shipper *shipper;
    cgw_transformer_check transformer;
} line;

static line *find_line(cgw_switchboard *board, uint64_t broker)
{
    CGW_LIST_EACH (link, &board->lines) {
        line *each = CGW_OWNER(link, line, in_board);
        if (each->uplink.broker->id == broker && !each->uplink.retiring)
            return each;
    }
    return NULL;
}

static line *line_of(cgw_wire *wire, uint64_t broker)
{
    line *found = find_line(CGW_OWNER(wire, cgw_switchboard, wire), broker);
    assert(found);
    return found;
}

static const cgw_dialect *dialect_of(cgw_wire *wire, uint64_t broker)
{
    return line_of(wire, broker)->uplink.dialect;
}

static cgw_inlet *open_inlet(cgw_wire *wire, uint64_t broker, const cgw_terminus *terminus,
                             cgw_consumer *consumer)
{
    line *way = line_of(wire, broker);
    return cgw_inlet_open(&way->uplink, &way->watch, terminus, consumer);
}

static void send_shipment(cgw_wire *wire, cgw_shipment *shipment)
{
    cgw_shipper_send(line_of(wire, shipment->broker)->shipper, shipment);
}

static void changed(cgw_uplink *uplink)
{
    cgw_switchboard_calls *calls = CGW_OWNER(uplink, line, uplink)->board->calls;
    if (calls->changed)
        calls->changed(calls, uplink->broker->id);
}

void cgw_switchboard_connect(cgw_switchboard *board, cgw_config *config, const cgw_broker *broker,
                             const char *instance)
{
    board->loop.message_size = (size_t)config->limits.message_size;
    if (find_line(board, broker->id))
        return;
    line *self = CGW_NEW(line);
    cgw_uplink_init(&self->uplink, &board->loop, config, broker, instance);
    self->uplink.changed = changed;
    self->board = board;
    self->manager = cgw_manager_new(&self->uplink);
    cgw_binding_watch_init(&self->watch, &board->loop, self->manager);
    self->shipper = cgw_shipper_new(&self->uplink);
    cgw_transformer_check_init(&self->transformer, &self->uplink);
    cgw_list_append(&board->lines, &self->in_board);
}

static bool has_broker(const cgw_config *config, uint64_t id)
{
    for (size_t i = 0; config && i < config->broker_count; i++)
        if (config->brokers[i].id == id)
            return true;
    return false;
}

void cgw_switchboard_keep_only(cgw_switchboard *board, const cgw_config *config)
{
    CGW_LIST_EACH (link, &board->lines) {
        cgw_uplink *uplink = &CGW_OWNER(link, line, in_board)->uplink;
        if (!uplink->retiring && !has_broker(config, uplink->broker->id))
            cgw_uplink_retire(uplink);
    }
}

static void free_line(line *self)
{
    cgw_manager_free(self->manager);
    cgw_shipper_free(self->shipper);
    cgw_transformer_check_destroy(&self->transformer);
    cgw_uplink_destroy(&self->uplink);
    free(self);
}

static void prepare_lines(cgw_switchboard *board)
{
    cgw_list over;
    cgw_list_init(&over);
    CGW_LIST_EACH (link, &board->lines) {
        line *each = CGW_OWNER(link, line, in_board);
        cgw_uplink_prepare(&each->uplink);
        if (!cgw_uplink_is_over(&each->uplink))
            continue;
        cgw_list_remove(link);
        cgw_list_append(&over, link);
    }
    for (cgw_list *link; (link = cgw_list_shift(&over));)
        free_line(CGW_OWNER(link, line, in_board));
}

static void arm(cgw_switchboard *board, int64_t deadline_ms)
{
    int64_t own_ms = cgw_timers_next(&board->loop.timers);
    if (own_ms < deadline_ms)
        deadline_ms = own_ms;
    if (deadline_ms >= board->armed_ms)
        return;
    board->armed_ms = deadline_ms;
    int64_t wait_ms = deadline_ms - cgw_clock_ms();
    pn_proactor_set_timeout(board->loop.proactor, (pn_millis_t)(wait_ms < 0           ? 0
                                                                : wait_ms < INT32_MAX ? wait_ms
                                                                                      : INT32_MAX));
}

static cgw_moment read_clocks(void)
{
    return (cgw_moment){cgw_clock_us(), cgw_clock_wall_ms()};
}

static bool handle_batch(cgw_switchboard *board, pn_event_batch_t *batch)
{
    pn_connection_t *pn = NULL; /* a batch is about one connection, or about the proactor */
    bool interrupted = false;
    for (pn_event_t *event; (event = pn_event_batch_next(batch));) {
        pn = pn_event_connection(event);
        if (pn && pn_connection_get_context(pn))
            cgw_uplink_handle(pn_connection_get_context(pn), event);
        else if (pn_event_type(event) == PN_PROACTOR_INTERRUPT)
            interrupted = true;
        else if (pn_event_type(event) == PN_PROACTOR_TIMEOUT)
            board->armed_ms = CGW_NEVER;
    }
    if (pn && pn_connection_get_context(pn))
        cgw_uplink_flush(pn_connection_get_context(pn));
    return interrupted;
}

bool cgw_switchboard_turn(cgw_switchboard *board, int64_t deadline_ms)
{
    prepare_lines(board);
    arm(board, deadline_ms);
    pn_event_batch_t *batch = pn_proactor_wait(board->loop.proactor);
    board->loop.now = read_clocks();
    if (board->calls->woke)
        board->calls->woke(board->calls, board->loop.now);
    cgw_timers_run(&board->loop.timers, cgw_loop_now_ms(&board->loop));
    bool interrupted = handle_batch(board, batch);
    pn_proactor_done(board->loop.proactor, batch);
    prepare_lines(board);
    return interrupted;
}

void cgw_switchboard_interrupt(void *board)
{
    pn_proactor_interrupt(((cgw_switchboard *)board)->loop.proactor);
}

cgw_wire *cgw_switchboard_wire(cgw_switchboard *board)
{
    return &board->wire;
}

cgw_moment cgw_switchboard_now(const cgw_switchboard *board)
{
    return board->loop.now;
}

const cgw_uplink *cgw_switchboard_uplink(cgw_switchboard *board, uint64_t broker)
{
    return &line_of(&board->wire, broker)->uplink;
}

cgw_manager *cgw_switchboard_manager(cgw_switchboard *board, uint64_t broker)
{
    return line_of(&board->wire, broker)->manager;
}

const cgw_transformer_check *cgw_switchboard_transformer(cgw_switchboard *board, uint64_t broker)
{
    return &line_of(&board->wire, broker)->transformer;
}

cgw_switchboard *cgw_switchboard_new(cgw_switchboard_calls *calls, cgw_error *err)
{
    pn_proactor_t *proactor = pn_proactor();
    if (!proactor) {
        cgw_fail(err, "cannot start the event loop for brokers; raise the limit on open files");
        return NULL;
    }
    cgw_switchboard *board = CGW_NEW(cgw_switchboard);
    board->wire = (cgw_wire){dialect_of,       open_inlet,    cgw_inlet_close,    cgw_inlet_nudge,
                             cgw_inlet_settle, send_shipment, cgw_shipper_recall, cgw_inlet_sync};
    board->loop = (cgw_loop){
        .proactor = proactor, .now = read_clocks(), .quiet = calls->quiet, .message = pn_message()};
    board->calls = calls;
    board->armed_ms = CGW_NEVER;
    cgw_list_init(&board->lines);
    return board;
}

void cgw_switchboard_free(cgw_switchboard *board)
{
    static cgw_switchboard_calls no_calls;
    board->calls = &no_calls;
    cgw_switchboard_keep_only(board, NULL);
    cgw_switchboard_interrupt(board); /* with no connection open, nothing else would end the first turn */
    while (!cgw_list_is_empty(&board->lines))
        cgw_switchboard_turn(board, CGW_NEVER);
    cgw_loop *loop = &board->loop;
    pn_proactor_free(loop->proactor);
    pn_message_free(loop->message);
    free(loop->encoded.start);
    cgw_buf_free(&loop->received);
    cgw_decoder_free(&loop->decoder);
    cgw_timers_free(&loop->timers);
    free(board);
}
