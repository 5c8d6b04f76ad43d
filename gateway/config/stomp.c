/* stomp.c: checks the `stomp` section against the rest. */
#include <string.h>

#include "config/checks.h"

bool cgw_stomp_check(const cgw_value *root)
{
    cgw_config *config = root->target;
    config->keeps_originals = config->stomp.path != NULL;
    cgw_value stomp = cgw_section_member(root, "stomp");
    return !config->stomp.path || strcmp(config->stomp.path, config->path) != 0 ||
           cgw_value_refuse(&stomp, "its path is the same as `path`, where Bayeux is served; choose another");
}
