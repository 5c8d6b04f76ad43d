/* wildcard.h: addresses as a broker's own clients write them. Such a `filter` has dots between its segments,
 * `*` for one segment, and `#` for any number of them, none included. */
#pragma once

#include "mapping/mapping.h"

bool cgw_wildcard_is_in(const char *filter);
bool cgw_wildcard_matches(const char *filter, const char *address);
/* The narrowest channel or pattern that takes every channel of the mapping whose address the filter takes. It
 * may take more, so test each message. A last `#` counts as at least one segment here. `values` fills the
 * channel's {user}, claims and headers, but the address's are not compared. False if the filter lies outside
 * the address template. */
bool cgw_wildcard_to_name(const cgw_mapping *mapping, const char *filter, cgw_values *values,
                          char out[CGW_CHANNEL_MAX + 1]);
