/* file.h: all the file access of config/, in one place so that the fuzz target can replace it. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

enum { CGW_FILE_MAX = 4 << 20 }; /* bytes */

typedef enum { CGW_FILE_ABSENT, CGW_FILE_FOLDER, CGW_FILE_OTHER } cgw_file_kind;

/* Appends the whole file. The caller frees `out` either way. */
bool cgw_file_read(const char *path, cgw_buf *out, cgw_error *err);
cgw_file_kind cgw_file_kind_of(const char *path);
/* Whether `path` lies inside `folder`, once links are followed. */
bool cgw_file_is_inside(const char *path, const char *folder);
