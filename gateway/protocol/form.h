/* form.h: reads a body of the type application/x-www-form-urlencoded. Pure; any thread. */
#pragma once

#include "protocol/protocol.h"

/* Visits the decoded value of each field so named. `body` may be any bytes. */
void cgw_form_each_value(cgw_text body, const char *name, cgw_parameter_visitor *visit, void *context);
/* Makes `value` the last of them, and returns how many there are. */
size_t cgw_form_value(cgw_text body, const char *name, cgw_buf *value);
