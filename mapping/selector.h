/* selector.h: variables in a JMS selector. Each becomes one quoted literal. Private to this library. */
#pragma once

#include "mapping/template.h"

typedef struct {
    cgw_span text; /* as written */
    cgw_span name; /* of a variable, written {name} or '{name}'; otherwise `at` is NULL */
} cgw_selector_piece;

/* Takes a variable, a quoted string, or what lies between those. False at the end. */
bool cgw_selector_shift(const char **rest, cgw_selector_piece *piece);
/* Checks `text` against the mapping's channel, and keeps it there. */
bool cgw_selector_parse(cgw_mapping *mapping, const char *text, cgw_mapping_fault *fault);
/* Whether the mapping's selector, if it has one, uses {name}. */
bool cgw_selector_names(const cgw_mapping *mapping, cgw_span name);
void cgw_selector_quote(cgw_writer *out, cgw_span value);
