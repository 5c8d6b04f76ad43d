/* main_threads.h: what main tells the other threads. */
#pragma once

#include "config/config.h"
#include "ipc/event.h"

typedef struct {
    cgw_event head;
    enum { CGW_EVENT_CONFIG, CGW_EVENT_DRAIN /* to workers only */, CGW_EVENT_STOP } kind;
    cgw_config *config; /* the router and auth get a new one before any worker does */
} cgw_main_event;

#define CGW_NEW_MAIN_EVENT(...) CGW_EVENT_NEW(cgw_main_event, CGW_MAIN_EVENT, __VA_ARGS__)
static inline void cgw_main_event_clear(cgw_event *head)
{
    cgw_config_unref(((cgw_main_event *)head)->config);
}
