#include "base/alloc.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/log_writer.h"

static void *checked(void *block)
{
    if (!block)
        cgw_log_writer_abort("cometgw: out of memory; lower limits.total_queued, limits.total_subscribed or "
                             "limits.sessions\n");
    return block;
}

void *cgw_alloc(size_t size)
{
    return checked(calloc(1, size ? size : 1));
}

void *cgw_resize(void *block, size_t count, size_t size)
{
    return checked(reallocarray(block, count ? count : 1, size));
}

char *cgw_strdup(const char *string)
{
    return string ? checked(strdup(string)) : NULL;
}

char *cgw_format(const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int len = vasprintf(&text, format, arguments);
    va_end(arguments);
    return checked(len < 0 ? NULL : text);
}
