#include "broker/amqp10/link_scheduler.h"

enum {
    UNDER_WAY_MAX = 8,
    TURN_MS = 1000, /* a step that takes longer goes on, but no longer keeps others waiting */
    DEFERRED_POLL_MS = 10,
};

static void leave_window(cgw_link_scheduler *self, cgw_link_turn *turn)
{
    cgw_list_remove(&turn->in_under_way);
    self->under_way_count--;
}

static void begin_turns(cgw_link_scheduler *self, int64_t now_ms)
{
    cgw_round_robin_entry *next;
    while (self->under_way_count < UNDER_WAY_MAX && (next = cgw_round_robin_shift(&self->waiting))) {
        cgw_link_turn *turn = CGW_OWNER(next, cgw_link_turn, in_waiting);
        turn->has_come = true;
        turn->began_ms = now_ms;
        cgw_list_append(&self->under_way, &turn->in_under_way);
        self->under_way_count++;
        cgw_task_schedule(turn->task);
    }
}

static void work(cgw_task *task)
{
    cgw_link_scheduler *self = CGW_OWNER(task, cgw_link_scheduler, task);
    cgw_amqp_connection *connection = task->connection;
    if (!connection->dialect)
        return;
    /* A deferred session waits for a pause in the detaches. */
    if (!cgw_list_is_empty(&connection->sessions.deferred)) {
        cgw_task_set_timer(task, DEFERRED_POLL_MS);
        return;
    }
    int64_t now_ms = cgw_loop_now_ms(connection->loop);
    int64_t oldest_ms = now_ms;
    CGW_LIST_EACH (cgw_link_turn, turn, &self->under_way, in_under_way) {
        if (now_ms - turn->began_ms < TURN_MS) {
            oldest_ms = turn->began_ms;
            break;
        }
        leave_window(self, turn);
    }
    begin_turns(self, now_ms);
    cgw_task_set_timer(task, self->under_way_count ? oldest_ms + TURN_MS - now_ms : CGW_NEVER);
}

void cgw_link_scheduler_init(cgw_link_scheduler *scheduler, cgw_amqp_connection *connection)
{
    *scheduler = (cgw_link_scheduler){.task.work = work};
    cgw_list_init(&scheduler->under_way);
    cgw_task_join(&scheduler->task, connection);
}

bool cgw_link_turn_ask(cgw_link_turn *turn, cgw_link_turn_purpose purpose)
{
    cgw_link_scheduler *scheduler = turn->scheduler;
    if (!scheduler || turn->has_come)
        return true;
    if (scheduler->task.connection->retiring) {
        cgw_link_turn_end(turn);
        return true;
    }
    cgw_round_robin_add(
        &scheduler->waiting, &turn->in_waiting,
        (cgw_round_robin_keys){{purpose.step, purpose.route, purpose.again, purpose.session}});
    cgw_task_schedule(&scheduler->task);
    return false;
}

void cgw_link_turn_end(cgw_link_turn *turn)
{
    if (!turn->scheduler)
        return;
    turn->has_come = false;
    cgw_round_robin_remove(&turn->scheduler->waiting, &turn->in_waiting);
    if (cgw_list_is_linked(&turn->in_under_way)) {
        leave_window(turn->scheduler, turn);
        cgw_task_schedule(&turn->scheduler->task);
    }
}
