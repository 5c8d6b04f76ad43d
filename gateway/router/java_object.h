/* java_object.h: the body of a JMS ObjectMessage as JSON, where it holds only plain data. */
#pragma once

#include "base/buf.h"

/* Appends compact JSON for a serialization stream of strings, boxed numbers, booleans, nulls, and the lists
 * and maps of java.util. False, with `out` as it was, for any other bytes, for a value that contains itself,
 * and where the JSON would be longer than `most`. */
bool cgw_java_object_to_json(cgw_text stream, cgw_buf *out, size_t most);
