/* link_header.h: reads the value of a Link header (RFC 8288). Pure; any thread. */
#pragma once

#include "websub/links.h"

/* `value` is that of all the Link headers, joined by commas. A malformed link is passed over. */
void cgw_link_header_read(cgw_links *links, const char *base, const char *value);
