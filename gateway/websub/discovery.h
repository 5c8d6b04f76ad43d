/* discovery.h: finds a topic's hubs and canonical URL in the response to a GET. Pure; any thread. */
#pragma once

#include "websub/links.h"

enum { CGW_DISCOVERY_BYTES = 256 << 10 }; /* of a document, the start that is read */

/* Each relation comes from the Link headers, which may be NULL, or else from the document. Without a `self`,
 * the topic is `url`, from which the response came. The caller frees the links. */
cgw_links cgw_discover(const char *url, const char *link_headers, cgw_text document);
