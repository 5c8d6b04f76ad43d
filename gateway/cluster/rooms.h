/* rooms.h: who is in each room, on all gateways together, and the notices that tell the watchers. It knows
 * nothing of where a member is. Private to cluster/. */
#pragma once

#include "cluster/cluster_state.h"

typedef struct cgw_rooms cgw_rooms;
/* A user in one room, or all of its anonymous subscribers. */
typedef struct cgw_occupant cgw_occupant;

cgw_rooms *cgw_rooms_new(cgw_cluster *cluster);
void cgw_rooms_free(cgw_rooms *self);

/* Finds or makes one in the room of that name. `user` is NULL for the anonymous. It lasts while its count is
 * above 0, and else until timers next run. */
cgw_occupant *cgw_rooms_occupant(cgw_rooms *self, const char *name, const char *user);
void cgw_occupant_count(cgw_occupant *occupant, int64_t change);
const char *cgw_occupant_room(const cgw_occupant *occupant);
const char *cgw_occupant_user(const cgw_occupant *occupant);

void cgw_rooms_watch(cgw_rooms *self, const char *name, unsigned worker, uint64_t ticket);
void cgw_rooms_unwatch(cgw_rooms *self, const char *name, unsigned worker);
