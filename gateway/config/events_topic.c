/* events_topic.c: checks the `events` topic against the brokers and the routes. */
#include "config/checks.h"

bool cgw_events_check(const cgw_value *root)
{
    const cgw_config *config = root->target;
    cgw_value events = cgw_section_member(root, "events");
    return !config->events.topic || config->broker_count > 0 ||
           cgw_value_refuse(&events, "there is no broker; add one under `brokers`, or give --broker");
}
