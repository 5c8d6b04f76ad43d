/* file.h: revocations.db in `data_dir`, an SQLite file with a row for each revocation. It is made for the
 * first one. One thread at a time; every call waits for the disk. */
#pragma once

#include "access/revocation.h"
#include "base/error.h"
#include "base/map.h"

/* Lends each revocation to `take`, the oldest first. True if there is no file. */
bool cgw_revocation_file_read(const char *data_dir, void (*take)(void *context, cgw_revocation *revocation),
                              void *context, cgw_error *err);
/* Removes and stores the revocations that are the values of two maps. True once all of it is on disk. */
bool cgw_revocation_file_write(const char *data_dir, const cgw_map *removed, const cgw_map *stored,
                               cgw_error *err);
/* Copies the file, if there is one, into another folder. A gateway may be running. */
bool cgw_revocation_file_copy(const char *data_dir, const char *to_dir, cgw_error *err);
