/* topic_source.h: taps whose messages go to every feeder, and are not kept. Private to router/. */
#pragma once

#include "router/source.h"

/* For a standing route, or for one link on demand. */
cgw_tap *cgw_topic_open(cgw_lane *lane, const cgw_terminus *terminus);
/* Whether all that a standing link to `terminus` brings is sure to come from the route's one topic. */
bool cgw_topic_is_certain(const cgw_terminus *terminus);
/* Tells the skipped feeders of any tap of their gaps, where there is room. False if some must wait. */
bool cgw_topic_catch_up(cgw_tap *tap);
