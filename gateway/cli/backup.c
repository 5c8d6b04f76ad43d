/* backup.c: copies data_dir into a new folder. */
#include "history/backup.h"

#include <stdio.h>

#include "cli/cli.h"

int cgw_command_backup(cgw_config *config, const char *target)
{
    if (!config->data_dir) {
        (void)fputs("cometgw: the configuration has no data_dir, so there is nothing to back up; give the "
                    "gateway's file with -c\n",
                    stderr);
        return CGW_EXIT_USAGE;
    }
    cgw_error err;
    if (!cgw_backup_make(config->data_dir, config->instance, target, &err)) {
        (void)fprintf(stderr, "cometgw: %s\n", err.text);
        return CGW_EXIT_FAILED;
    }
    printf("copied %s to %s\n", config->data_dir, target);
    return CGW_EXIT_OK;
}
