/* blazeds.c: checks the `blazeds` section against the rest. */
#include <string.h>

#include "config/checks.h"

#ifdef COMETGW_NO_BLAZEDS
static const bool is_built = false;
#else
static const bool is_built = true;
#endif

bool cgw_blazeds_check(const cgw_value *root)
{
    const cgw_config *config = root->target;
    cgw_value section = cgw_section_member(root, "blazeds");
    if (!config->blazeds.path)
        return true;
    if (!is_built)
        return cgw_value_refuse(&section, "this build leaves BlazeDS's protocol out; build with "
                                          "-DCOMETGW_BLAZEDS=ON, or remove the section");
    return strcmp(config->blazeds.path, config->path) != 0 ||
           cgw_value_refuse(&section,
                            "its path is the same as `path`, where Bayeux is served; choose another");
}
