/* message_json.h: a message as the JSON object that browsers get, whichever protocol carries it. Pure. */
#pragma once

#include "ipc/output.h"

/* Writes `channel`, the `id` of an answer, `data`, and if asked, `ext` with all else that the message has. */
void cgw_message_json(cgw_output *out, cgw_message *message, bool with_ext);
/* Starts a member of `ext`, and `ext` itself unless `*in_ext`. Returns `json`, where the value goes. */
cgw_buf *cgw_json_ext(cgw_buf *json, bool *in_ext, const char *name);
