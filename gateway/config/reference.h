/* reference.h: writes the table of keys as Markdown for the manual, and as a JSON Schema for editors. */
#pragma once

#include "base/buf.h"

/* Appends Markdown: a table for each section. */
void cgw_reference_write(cgw_buf *out);
/* Appends a JSON Schema (draft 7). It knows keys and types, but not how keys depend on each other. */
void cgw_schema_write(cgw_buf *out);
