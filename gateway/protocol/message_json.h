/* message_json.h: a message as the JSON object that browsers get, whichever protocol carries it. Pure. */
#pragma once

#include "ipc/output.h"

/* Writes `channel`, the `id` of an answer, `data`, and if asked, `ext` with all else that the message has. */
void cgw_message_json(cgw_output *out, cgw_message *message, bool with_ext);
