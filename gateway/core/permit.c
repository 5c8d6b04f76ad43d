#include "core/permit.h"

cgw_refusal cgw_refusal_of_verdict(cgw_verdict verdict)
{
    return verdict == CGW_NEEDS_TOKEN ? (cgw_refusal){401, "this channel needs a token"}
                                      : (cgw_refusal){403, "the route does not allow it"};
}

static cgw_refusal refusal_of(cgw_map_result result, const cgw_identity *identity)
{
    switch (result) {
    case CGW_MAPPED:
        return CGW_GRANTED;
    case CGW_MAP_BAD_SEGMENT:
        return (cgw_refusal){400, "a segment of the channel cannot stand in a broker address"};
    case CGW_MAP_TOO_LONG:
        return (cgw_refusal){400, "the broker address would be too long"};
    case CGW_MAP_RESERVED:
        return (cgw_refusal){403, "the broker address is reserved"};
    case CGW_MAP_NO_IDENTITY:
    case CGW_MAP_NOT_OWN:
        break;
    }
    return identity ? (cgw_refusal){403, "the token does not give this channel"}
                    : cgw_refusal_of_verdict(CGW_NEEDS_TOKEN);
}

cgw_refusal cgw_permit_target(const cgw_route *route, const char *channel, const cgw_identity *identity,
                              cgw_target *target)
{
    return refusal_of(cgw_identity_target(identity, route->mapping, channel, target), identity);
}

cgw_refusal cgw_permit_standing(const cgw_route *route, const char *channel)
{
    return refusal_of(cgw_mapping_check_standing(route->mapping, channel), NULL);
}
