/* status.h: the outcome of something that a client asked for: success, or a refusal with its reason. */
#pragma once

#include <stddef.h>

/* `code` is 0 for success, else an HTTP-like status. `reason` is a string literal for the client, of letters,
 * digits and spaces only; whoever knows the details logs them. */
typedef struct {
    int code;
    const char *reason;
} cgw_status;

#define CGW_OK ((cgw_status){0, NULL})
