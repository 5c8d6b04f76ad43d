/* process.h: this process's CPU time, memory and descriptors, from the kernel. The admin thread owns it. */
#pragma once

#include <stdint.h>

#include "base/error.h"

typedef struct cgw_process cgw_process;

typedef struct {
    int64_t started_ms; /* since 1970 */
    int64_t cpu_us, resident_bytes, max_descriptors;
} cgw_usage;

/* Opens its files at once, so that it still answers when descriptors have run out. On failure returns NULL
 * and fills `err`. */
cgw_process *cgw_process_open(cgw_error *err);
cgw_usage cgw_process_usage(const cgw_process *process);
/* Takes time in proportion to their number. */
int64_t cgw_process_descriptors(cgw_process *process);
/* Accepts NULL. */
void cgw_process_close(cgw_process *process);
