#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

bool cgw_fail(cgw_error *err, const char *format, ...)
{
    cgw_error worded;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(worded.text, sizeof worded.text, format, arguments);
    va_end(arguments);
    *err = worded;
    return false;
}
