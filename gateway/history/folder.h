/* folder.h: `data_dir` itself: its lock, and the name of the instance. Every call waits for the disk. */
#pragma once

#include "base/error.h"

enum { CGW_INSTANCE_MAX = 64 }; /* bytes, without the NUL */

/* Makes the folder if need be. Returns a descriptor that holds the lock until it is closed, or -1. */
int cgw_folder_lock(const char *path, cgw_error *err);
/* A new folder outlasts a power cut only if its parent is synced. */
void cgw_folder_sync_parent(const char *path);
/* Reads the name, or makes one. It has a file of its own, so that the broker's durable subscriptions are
 * found again after a damaged database has been moved away. */
bool cgw_folder_instance(const char *path, int folder, char name[CGW_INSTANCE_MAX + 1], cgw_error *err);
/* The two halves of that. */
bool cgw_folder_read_instance(const char *path, int folder, char name[CGW_INSTANCE_MAX + 1], cgw_error *err);
bool cgw_folder_write_instance(const char *path, int folder, const char *name, cgw_error *err);
