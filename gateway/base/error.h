/* error.h: the text of a failure. The function that knows the cause writes it; the caller that decides what
 * happens next logs it, once. */
#pragma once

#include <stdbool.h>

typedef struct {
    char text[768];
} cgw_error;

/* Formats into `err` and returns false. The arguments may include `err->text` itself. */
__attribute__((format(printf, 2, 3))) bool cgw_fail(cgw_error *err, const char *format, ...);
