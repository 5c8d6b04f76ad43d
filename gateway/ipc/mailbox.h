/* mailbox.h: the one way that work passes between threads. Posting never waits and is never refused:
 * requests bound the events that they cause, and ipc.h bounds deliveries. */
#pragma once

#include "ipc/event.h"

typedef struct cgw_mailbox cgw_mailbox;

cgw_mailbox *cgw_mailbox_new(void);
/* Sets how the reader is woken when the box stops being empty, and wakes it if it is not empty now. `wake`
 * runs on the posting thread under the box's lock, so once this returns with NULL no call follows. */
void cgw_mailbox_on_wake(cgw_mailbox *box, void (*wake)(void *reader), void *reader);
/* Any thread. The mailbox takes the event. */
void cgw_mailbox_post(cgw_mailbox *box, cgw_event *event);
/* Reader only. Takes every event, oldest first, chained by `next`; NULL if there is none. */
cgw_event *cgw_mailbox_take_all(cgw_mailbox *box);
/* The same, as a loop whose body frees or keeps each event. */
#define CGW_MAILBOX_EACH(event, box)                                   \
    for (cgw_event * event, *event##_rest = cgw_mailbox_take_all(box); \
         (event = event##_rest) && (event##_rest = event->next, true);)
/* Once every thread that posts has ended. Frees unread events. Accepts NULL. */
void cgw_mailbox_free(cgw_mailbox *box);
