/* cli.h: the command line, and the commands other than serving. Each command returns the exit status. */
#pragma once

#include "config/config.h"

enum { CGW_EXIT_OK = 0, CGW_EXIT_FAILED = 1, CGW_EXIT_USAGE = 2 };

/* Reads flags and COMETGW_* variables, and runs the command that they name. Without a command it calls
 * `serve`, which borrows the configuration. */
int cgw_cli_run(int argc, char **argv, int (*serve)(cgw_config *config));

int cgw_command_doctor(cgw_config *config);
/* `instance` may be NULL. */
int cgw_command_forget(cgw_config *config, const char *channel, const char *instance);
int cgw_command_backup(cgw_config *config, const char *target);
/* `claims` is the text of --claims, or NULL; `lifetime_ms` comes from --ttl. */
int cgw_command_token(cgw_config *config, const char *user, const char *claims, int64_t lifetime_ms);
int cgw_command_health(cgw_config *config);
