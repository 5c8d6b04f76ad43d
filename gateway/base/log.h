/* log.h: one line an event on stderr. Any thread. Control bytes are escaped, so text from users stays
 * text; keeping passwords, tokens and whole clientIds out is the caller's job. */
#pragma once

#include "base/error.h"
#include "base/text.h"

typedef enum { CGW_LOG_DEBUG, CGW_LOG_INFO, CGW_LOG_WARN, CGW_LOG_ERROR } cgw_log_level;
typedef enum { CGW_LOG_TEXT, CGW_LOG_JSON } cgw_log_format;

void cgw_log_configure(cgw_log_level least, cgw_log_format format);
/* For the server: from now on no caller waits for stderr. See log_writer.h. */
bool cgw_log_start(cgw_error *err);
/* Repeats are limited for each format string; the next line that passes says how many were left out. */
__attribute__((format(printf, 2, 3))) void cgw_log(cgw_log_level level, const char *format, ...);
/* A line of the audit log, which no level or limit on repeats thins. `object` is a JSON object that lacks
 * only its closing brace. A line that `yields` is dropped once the audit log's queue is half full. */
void cgw_log_audit(int64_t wall_ms, const char *event, cgw_text object, bool yields);
