#include "router/route_state.h"

#include "base/hash.h"

bool cgw_router_is_congested(const cgw_router *router)
{
    for (unsigned worker = 0; worker < router->ipc->worker_count; worker++)
        if (!cgw_ipc_has_room(router->ipc, worker))
            return true;
    return false;
}

cgw_status cgw_status_of_fault(const cgw_fault *fault)
{
    if (fault->refusal == 403)
        return (cgw_status){403, "The broker does not allow it"};
    if (fault->refusal == 404)
        return (cgw_status){404, "The broker has no such destination"};
    return fault->lasting ? (cgw_status){503, "The broker cannot serve this route"} : (cgw_status){0};
}

/* A denial is known by its fix, as the broker's own words may name a new temporary queue each time. */
static uint64_t hash_fault(const cgw_fault *fault)
{
    const char *fix = fault->refusal == 403 ? strrchr(fault->text, ';') : NULL;
    return cgw_hash(cgw_text_of(fix ? fix : fault->text));
}

void cgw_route_state_fault(cgw_route_state *state, const cgw_fault *fault)
{
    cgw_health_note(&state->stats->health, fault->text);
    state->has_new_fault = true;
    uint64_t hash = hash_fault(fault);
    if (fault->of_broker || hash == state->last_fault)
        return;
    state->last_fault = hash;
    cgw_log(CGW_LOG_ERROR, "route %s: %s", state->route->channel, fault->text);
}

/* A route with links on demand counts as down only when it has some and all of them fail. */
void cgw_route_state_update_health(cgw_route_state *state)
{
    bool needs_source = state->standing || state->replies || state->sources_failing > 0;
    cgw_health *health = &state->stats->health;
    if (state->usable && (!needs_source || state->sources_up > 0))
        cgw_health_set_up(health);
    else if (state->has_new_fault)
        cgw_health_set_down(health);
    else /* it is starting or closing, or the outage is its broker's */
        health->up = false;
    state->has_new_fault = false;
}
