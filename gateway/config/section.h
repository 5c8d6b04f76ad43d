/* section.h: reads one map of the document by its rows in the table of keys. */
#pragma once

#include "config/reader.h"

/* Reads `value->node`, which is NULL for a section that was left out, into `value->target`. */
bool cgw_section_read(const cgw_section *section, const cgw_value *value);
/* The value of the key `name` of a section that has been read. Its `node` is NULL if it was left out. */
cgw_value cgw_section_member(const cgw_value *section, const char *name);
