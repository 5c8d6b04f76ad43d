/* form.h: reads a body of the type application/x-www-form-urlencoded. Pure; any thread. */
#pragma once

#include "protocol/protocol.h"

/* Visits the decoded value of each field so named. `body` may be any bytes. */
void cgw_form_each_value(cgw_text body, const char *name, cgw_parameter_visitor *visit, void *context);
