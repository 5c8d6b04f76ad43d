#include "core/permit.h"

cgw_status cgw_status_of_decision(cgw_decision decision)
{
    return decision == CGW_NEEDS_TOKEN ? (cgw_status){401, "this channel needs a token"}
                                       : (cgw_status){403, "the route does not allow it"};
}

cgw_status cgw_status_of_mapping(cgw_map_result result, const cgw_identity *identity)
{
    switch (result) {
    case CGW_MAPPED:
        return CGW_OK;
    case CGW_MAP_BAD_SEGMENT:
        return (cgw_status){400, "a segment of the channel cannot stand in a broker address"};
    case CGW_MAP_TOO_LONG:
        return (cgw_status){400, "the broker address would be too long"};
    case CGW_MAP_RESERVED:
        return (cgw_status){403, "the broker address is reserved"};
    case CGW_MAP_NO_IDENTITY:
    case CGW_MAP_NOT_OWN:
        break;
    }
    return identity ? (cgw_status){403, "the token does not give this channel"}
                    : cgw_status_of_decision(CGW_NEEDS_TOKEN);
}
