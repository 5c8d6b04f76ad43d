/* id.h: random ids whose first character names the worker that made them, so that any worker can pass a
 * request on to the right one. Any thread. */
#pragma once

#include "base/text.h"

/* A session's id goes on with a mark of the process, and then more than 128 random bits. */
enum { CGW_SESSION_ID_LEN = 32 };

/* Writes `len` characters and a NUL. */
void cgw_id_make(char *out, size_t len, unsigned worker);
/* `id` may be any bytes. If it names no worker, the result is `here`. */
unsigned cgw_id_worker(cgw_text id, unsigned here, unsigned worker_count);
/* The shortest id of a worker, for a protocol whose ids have another form. Any number names some worker. */
cgw_text cgw_id_of_worker(unsigned number);

void cgw_session_id_make(char out[CGW_SESSION_ID_LEN + 1], unsigned worker);
/* Whether `id` has the form of a session's id, but the mark of another process. */
bool cgw_session_id_is_foreign(cgw_text id);
/* The first place in `text` that has the form of a session's id and this process's mark, or NULL. */
const char *cgw_session_id_find(const char *text);
