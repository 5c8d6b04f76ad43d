/* cli.h: the command line, and the commands other than serving. Main thread. To add a command, add a row to
 * the table in cli.c; a long one gets a file of its own. */
#pragma once

#include "cli/options.h"

enum { CGW_EXIT_OK = 0, CGW_EXIT_FAILED = 1, CGW_EXIT_USAGE = 2 };

/* Reads flags and COMETGW_* variables, and runs the command that they name. Without a command it calls
 * `serve`, which borrows the configuration. */
int cgw_cli_run(int argc, char **argv, int (*serve)(cgw_config *config));

/* Prints "cometgw: " and the message on standard error, and returns `status`. */
__attribute__((format(printf, 2, 3))) int cgw_cli_fail(int status, const char *format, ...);
/* The same for bad usage. `format` is a literal. */
#define CGW_CLI_MISUSE(format, ...) \
    cgw_cli_fail(CGW_EXIT_USAGE, format " (see cometgw --help)", ##__VA_ARGS__)

/* Writes `text` to standard output. Returns `status`, or a failure if it cannot. */
int cgw_cli_print(cgw_buf *text, int status);

/* Each returns the exit status. */
int cgw_command_doctor(cgw_config *config, const cgw_options *options);
int cgw_command_forget(cgw_config *config, const cgw_options *options);
int cgw_command_health(cgw_config *config, const cgw_options *options);
int cgw_command_token(cgw_config *config, const cgw_options *options);
