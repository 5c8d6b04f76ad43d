/* reload.h: replaces the running configuration with what its files hold now. Main thread only. */
#pragma once

#include "ipc/ipc.h"

typedef struct {
    cgw_config *config; /* a reference to the running one */
    cgw_ipc *ipc;
    uint64_t loaded, seen; /* fingerprints of its files: at the last reload, and at the last look */
} cgw_reloader;

cgw_reloader cgw_reloader_make(cgw_config *config, cgw_ipc *ipc);
/* A file with any fault, or with a change that needs a restart, is refused whole. Logs the outcome. */
void cgw_reload(cgw_reloader *reloader);
/* For `watch`: reloads once the files have changed and then stayed the same from one call to the next. */
void cgw_reload_if_changed(cgw_reloader *reloader);
void cgw_log_warnings(const cgw_config *config);
