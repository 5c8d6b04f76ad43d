#include "ipc/ipc.h"
#include "ipc/worker_worker.h"

#include <pthread.h>
#include <semaphore.h>

#include "unit.h"

enum { SENDERS = 3, EVENTS = 20000 };

static cgw_ipc *ipc;

static void *send_numbered(void *sender)
{
    for (uint64_t number = 0; number < EVENTS; number++) {
        cgw_worker_event *event = (void *)CGW_NEW_WORKER_EVENT(CGW_EVENT_SHED, .id = number);
        event->worker = *(unsigned *)sender;
        cgw_mailbox_post(ipc->router, &event->head);
    }
    return NULL;
}

static void wake(void *reader)
{
    sem_post(reader);
}

TEST(no_wake_is_lost_and_each_senders_order_holds)
{
    unsigned senders[SENDERS] = {0, 1, 2};
    uint64_t expected[SENDERS] = {0};
    pthread_t threads[SENDERS];
    sem_t mail;
    sem_init(&mail, 0, 0);
    ipc = cgw_ipc_new(1);
    cgw_mailbox_on_wake(ipc->router, wake, &mail);
    for (int i = 0; i < SENDERS; i++)
        pthread_create(&threads[i], NULL, send_numbered, &senders[i]);
    for (int left = SENDERS * EVENTS; left && sem_wait(&mail) == 0;) {
        CGW_MAILBOX_EACH (head, ipc->router) {
            const cgw_worker_event *event = (void *)head;
            assert_int_equal(event->id, expected[event->worker]++);
            cgw_event_free(head);
            left--;
        }
    }
    for (int i = 0; i < SENDERS; i++)
        pthread_join(threads[i], NULL);
    cgw_ipc_free(ipc);
    sem_destroy(&mail);
}

TEST(a_worker_has_room_again_once_its_events_are_freed)
{
    ipc = cgw_ipc_new(2);
    cgw_ipc_post_weighed(ipc, 1, CGW_NEW_WORKER_EVENT(CGW_EVENT_SHED), CGW_WORKER_BACKLOG_MAX);
    assert_true(cgw_ipc_has_room(ipc, 0));
    assert_false(cgw_ipc_has_room(ipc, 1));
    cgw_event_free(cgw_mailbox_take_all(ipc->workers[1]));
    assert_true(cgw_ipc_has_room(ipc, 1));
    cgw_ipc_free(ipc);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_wake_is_lost_and_each_senders_order_holds),
        cmocka_unit_test(a_worker_has_room_again_once_its_events_are_freed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
