/* own_message.h: a message that the gateway itself has for a broker's topic. Any thread sends it the router.
 */
#pragma once

#include "ipc/event.h"

typedef struct {
    cgw_event head;
    char *json; /* an object */
} cgw_own_message;

#define CGW_NEW_OWN_MESSAGE(...) CGW_EVENT_NEW(cgw_own_message, CGW_OWN_MESSAGE, __VA_ARGS__)
static inline void cgw_own_message_clear(cgw_event *head)
{
    free(((cgw_own_message *)head)->json);
}
