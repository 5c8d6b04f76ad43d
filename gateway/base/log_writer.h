/* log_writer.h: takes the log's lines to stderr. Once it is started they wait in a bounded queue for a thread
 * of its own, so that no other thread blocks when nobody reads. Until then each is written at once, which
 * keeps a command's output in order. Any thread may call it, and it allocates nothing. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* The audit log has a queue of its own, so that neither crowds out the other. */
typedef enum { CGW_LOG_LINES, CGW_AUDIT_LINES, CGW_LOG_QUEUES } cgw_log_queue;

enum { CGW_LOG_QUEUE_BYTES = 128 << 10, CGW_AUDIT_QUEUE_BYTES = 8 << 20 };

/* Writes, on the writer's thread, the line that says how many were dropped. Returns whether that worked. */
typedef bool cgw_log_announcer(cgw_log_queue queue, int64_t dropped);

/* At most once. The thread inherits the caller's signal mask, and lasts as long as the process. */
bool cgw_log_writer_start(cgw_log_announcer *announce, cgw_error *err);
/* `line` ends in a newline. It is dropped if the queue is full, or if stderr fails. */
void cgw_log_writer_add(const char *line);
/* The same for the audit log. A line that `yields` may use only half of the queue. */
void cgw_log_writer_add_audit(const char *line, bool yields);
/* Past the queue, and may block: for the announcer. */
bool cgw_log_writer_write(const char *line);
int64_t cgw_log_writer_dropped(cgw_log_queue queue);
/* Before the process ends: waits until the queue is written, but for half a second at most. */
void cgw_log_writer_flush(void);
/* Adds the line, flushes and aborts. */
_Noreturn void cgw_log_writer_abort(const char *line);
