/* admin.h: the admin thread, which serves health, metrics and the console on `admin.listen`. It has its own
 * libmicrohttpd daemon, so it answers while workers are busy. The main thread starts and stops it. */
#pragma once

#include "ipc/ipc.h"

typedef struct cgw_admin cgw_admin;

/* Takes a reference to `config`, which has `admin.listen`. On failure returns NULL and fills `err`. */
cgw_admin *cgw_admin_start(cgw_config *config, cgw_ipc *ipc, cgw_error *err);
/* Closes the port and joins the thread. Accepts NULL. */
void cgw_admin_stop(cgw_admin *admin);
