#include "ipc/mailbox.h"

#include <pthread.h>

struct cgw_mailbox {
    pthread_mutex_t lock;
    cgw_event *first, *last;
    void (*wake)(void *reader);
    void *reader;
};

cgw_mailbox *cgw_mailbox_new(void)
{
    cgw_mailbox *box = CGW_NEW(cgw_mailbox);
    pthread_mutex_init(&box->lock, NULL);
    return box;
}

void cgw_mailbox_on_wake(cgw_mailbox *box, void (*wake)(void *reader), void *reader)
{
    pthread_mutex_lock(&box->lock);
    box->wake = wake;
    box->reader = reader;
    if (wake && box->first)
        wake(reader);
    pthread_mutex_unlock(&box->lock);
}

void cgw_mailbox_post(cgw_mailbox *box, cgw_event *event)
{
    event->next = NULL;
    pthread_mutex_lock(&box->lock);
    bool was_empty = !box->first;
    *(was_empty ? &box->first : &box->last->next) = event;
    box->last = event;
    if (was_empty && box->wake)
        box->wake(box->reader);
    pthread_mutex_unlock(&box->lock);
}

cgw_event *cgw_mailbox_take_all(cgw_mailbox *box)
{
    pthread_mutex_lock(&box->lock);
    cgw_event *events = box->first;
    box->first = box->last = NULL;
    pthread_mutex_unlock(&box->lock);
    return events;
}

void cgw_mailbox_free(cgw_mailbox *box)
{
    if (!box)
        return;
    for (cgw_event *event = box->first, *next = NULL; event; event = next) {
        next = event->next;
        cgw_event_free(event);
    }
    pthread_mutex_destroy(&box->lock);
    free(box);
}
