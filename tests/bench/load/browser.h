/* browser.h: what a real request carries beyond what a server needs: Chrome's headers, a proxy's, and the
 * cookies of a site. Together they are about 800 bytes. */
#pragma once

#include "base/buf.h"
#include "options.h"

/* Appends the lines for a page that `to` itself serves. The last is `Cookie`, and lacks its CRLF. */
void browser_add_headers(cgw_buf *request, const endpoint *to);
