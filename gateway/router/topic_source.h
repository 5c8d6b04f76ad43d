/* topic_source.h: sources whose messages go to every subscriber, and are not kept. Private to router/. */
#pragma once

#include "router/source.h"

/* For a standing route, or for one link on demand. */
cgw_source *cgw_topic_source_open(cgw_route_state *state, const cgw_terminus *terminus);
/* Whether all that a standing link to `terminus` brings is sure to come from the route's one topic. */
bool cgw_topic_is_certain(const cgw_terminus *terminus);
