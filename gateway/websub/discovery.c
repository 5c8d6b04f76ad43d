#include "websub/discovery.h"

#include <sys/param.h>

#include "websub/feed_links.h"
#include "websub/link_header.h"
#include "websub/page_links.h"

cgw_links cgw_discover(const char *url, const char *link_headers, cgw_text document)
{
    cgw_links links = {0}, embedded = {0};
    cgw_link_header_read(&links, url, link_headers ? link_headers : "");
    document.len = MIN(document.len, CGW_DISCOVERY_BYTES);
    if ((!links.hub_count || !links.self) && !cgw_feed_links_read(&embedded, url, document))
        cgw_page_links_read(&embedded, url, document);
    if (!links.hub_count) {
        memcpy(links.hubs, embedded.hubs, sizeof links.hubs);
        links.hub_count = embedded.hub_count;
        embedded.hub_count = 0;
    }
    if (!links.self)
        links.self = cgw_link_resolve(url, cgw_text_of(embedded.self));
    cgw_links_free(&embedded);
    return links;
}
