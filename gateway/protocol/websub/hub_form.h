/* hub_form.h: reads a request to subscribe or unsubscribe. Pure; any thread. */
#pragma once

#include "base/buf.h"
#include "config/config.h"
#include "ipc/status.h"

typedef struct {
    bool unsubscribes;
    cgw_buf topic, secret, replay; /* none holds a NUL */
    char *channel, *callback; /* a valid name or pattern, and a URL in normal form under websub.callbacks */
    int64_t lease_ms;         /* or 0 */
} cgw_hub_form;

/* `body` may be any bytes. Free `form` whatever the result. */
cgw_status cgw_hub_form_read(const cgw_config *config, cgw_text body, cgw_hub_form *form);
void cgw_hub_form_free(cgw_hub_form *form);
