#include "templates.h"

#include <string.h>

cgw_mapping *must_map(const char *channel, const char *address, const char *selector)
{
    cgw_mapping_fault fault;
    cgw_mapping *mapping = cgw_mapping_new((cgw_templates){channel, address, selector}, &fault);
    if (!mapping)
        fail_msg("%s was refused: %s", channel, fault.text);
    return mapping;
}

const char *find_listed(cgw_values *values, const char *variable)
{
    for (const char *const *pair = ((listed_values *)values)->pairs; *pair; pair += 2)
        if (strcmp(pair[0], variable) == 0)
            return pair[1];
    return NULL;
}
