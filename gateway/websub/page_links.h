/* page_links.h: reads the link elements of HTML with Gumbo, which loads nothing. Pure; any thread. */
#pragma once

#include "websub/links.h"

enum { CGW_PAGE_BYTES = 64 << 10 }; /* of a page, the start that is read */

/* `document` is any bytes. Only the head counts, since visitors may have written the body. */
void cgw_page_links_read(cgw_links *links, const char *base, cgw_text document);
