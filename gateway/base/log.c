#include "base/log.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/date.h"
#include "base/json.h"
#include "base/log_writer.h"

/* Each format string may write BURST lines in a window. There are far fewer of them than FORMATS_MAX. */
enum { BURST = 20, WINDOW_MS = 10000, FORMATS_MAX = 1024, TEXT_MAX = 2048 };

typedef struct {
    const char *format;
    int64_t window_ends_ms;
    unsigned written, left_out;
} format_budget;

static const char *const level_names[] = {"debug", "info", "warn", "error"};
static _Atomic cgw_log_level least_level = CGW_LOG_INFO;
static _Atomic cgw_log_format line_format = CGW_LOG_TEXT;
static pthread_mutex_t budgets_lock = PTHREAD_MUTEX_INITIALIZER;
static format_budget budgets[FORMATS_MAX];

void cgw_log_configure(cgw_log_level least, cgw_log_format format)
{
    least_level = least;
    line_format = format;
}

static bool admit(const char *format, unsigned *left_out)
{
    int64_t now_ms = cgw_clock_ms();
    pthread_mutex_lock(&budgets_lock);
    size_t at = (uintptr_t)format % FORMATS_MAX;
    while (budgets[at].format && budgets[at].format != format)
        at = (at + 1) % FORMATS_MAX;
    format_budget *own = &budgets[at];
    if (now_ms >= own->window_ends_ms)
        *own = (format_budget){format, now_ms + WINDOW_MS, 0, own->left_out};
    bool admitted = own->written < BURST;
    *left_out = own->left_out;
    own->written += admitted;
    own->left_out = admitted ? 0 : own->left_out + 1;
    pthread_mutex_unlock(&budgets_lock);
    return admitted;
}

static void add_escaped(cgw_buf *line, cgw_text text)
{
    for (size_t at = 0, step = 0; at < text.len; at += step) {
        const unsigned char *byte = (const unsigned char *)text.at + at;
        step = cgw_utf8_step((cgw_text){text.at + at, text.len - at});
        bool is_control =
            byte[0] < ' ' || byte[0] == 0x7F || (step == 2 && byte[0] == 0xC2 && byte[1] < 0xA0);
        if (step && !is_control) {
            cgw_buf_add(line, (cgw_text){text.at + at, step});
        } else {
            cgw_buf_printf(line, "\\x%02x", byte[0]);
            step = 1;
        }
    }
}

static void add_text_line(cgw_buf *line, cgw_log_level level, cgw_text text, unsigned left_out)
{
    cgw_date_write(line, cgw_clock_wall_ms());
    cgw_buf_printf(line, " %-5s ", level_names[level]);
    add_escaped(line, text);
    if (left_out)
        cgw_buf_printf(line, " (%u similar lines were left out)", left_out);
}

static void add_json_line(cgw_buf *line, cgw_log_level level, cgw_text text, unsigned left_out)
{
    cgw_buf_puts(line, "{\"time\":\"");
    cgw_date_write(line, cgw_clock_wall_ms());
    cgw_buf_printf(line, "\",\"level\":\"%s\",\"message\":", level_names[level]);
    cgw_json_quote(line, text);
    if (left_out)
        cgw_buf_printf(line, ",\"left_out\":%u", left_out);
    cgw_buf_putc(line, '}');
}

static void add_line(cgw_buf *line, cgw_log_level level, const char *text, unsigned left_out)
{
    (line_format == CGW_LOG_JSON ? add_json_line : add_text_line)(line, level, cgw_text_of(text), left_out);
    cgw_buf_putc(line, '\n');
}

/* It passes any level, as the lines that it stands for did. */
static bool announce_dropped(cgw_log_queue queue, int64_t count)
{
    CGW_AUTO_FREE char *text = cgw_format("%lld lines of the %s were dropped, as stderr did not take them",
                                          (long long)count, queue == CGW_AUDIT_LINES ? "audit log" : "log");
    CGW_AUTO_BUF(line);
    add_line(&line, CGW_LOG_WARN, text, 0);
    return cgw_log_writer_write(cgw_buf_string(&line));
}

bool cgw_log_start(cgw_error *err)
{
    return cgw_log_writer_start(announce_dropped, err);
}

void cgw_log(cgw_log_level level, const char *format, ...)
{
    unsigned left_out = 0;
    if (level < least_level || !admit(format, &left_out))
        return;
    char text[TEXT_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    CGW_AUTO_BUF(line);
    add_line(&line, level, text, left_out);
    cgw_log_writer_add(cgw_buf_string(&line));
}

void cgw_log_audit(int64_t wall_ms, const char *event, cgw_text object, bool yields)
{
    CGW_AUTO_BUF(line);
    if (line_format == CGW_LOG_JSON) {
        cgw_buf_add(&line, object);
        cgw_buf_printf(&line, ",\"level\":\"audit\",\"message\":\"%s\"", event);
    } else {
        cgw_date_write(&line, wall_ms);
        cgw_buf_puts(&line, " audit ");
        add_escaped(&line, object);
    }
    cgw_buf_puts(&line, "}\n");
    cgw_log_writer_add_audit(cgw_buf_string(&line), yields);
}
