/* events.h: the settings of the topic that tells back ends about sessions. */
#pragma once

typedef struct {
    char *topic;                     /* NULL: off */
    char *broker_name;               /* as written, if it was */
    const struct cgw_broker *broker; /* NULL: off */
} cgw_events_config;
