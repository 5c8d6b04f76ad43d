/* cluster_settings.h: the settings of the topic on which the gateways of a fleet meet. */
#pragma once

#include <stdint.h>

typedef struct {
    char *topic;                     /* NULL: the gateway is alone */
    char *broker_name;               /* as written, if it was */
    const struct cgw_broker *broker; /* NULL likewise */
    int64_t warm_up_ms, timeout_ms;
    uint64_t digest; /* of the settings that gateways are meant to share */
} cgw_cluster_config;
