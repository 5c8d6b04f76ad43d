/* url_prefix.h: decides whether a URL lies under one that the configuration lists. Both are first put in one
 * normal form, which is also the form to call. Pure; any thread. */
#pragma once

#include "base/buf.h"
#include "config/config.h"

enum { CGW_URL_MAX = 2048 };

/* The normal form has its scheme and host in lower case, no default port, no fragment, no dot segment, a path
 * of at least a slash, and no unreserved character percent-encoded. The caller frees it.
 * NULL unless `url` is an absolute http or https URL of up to CGW_URL_MAX bytes of visible ASCII, with no
 * user name, and no path in which a lax server could find a `..`, such as `..;` or `%2F..`. Takes any bytes.
 */
char *cgw_url_normalize(cgw_text url);
/* Whether `url` has the scheme, host and port of one of `prefixes`, and its path or one below that. All are
 * in normal form. */
bool cgw_url_is_under(const char *url, const cgw_strings *prefixes);
/* Appends `text` with all but unreserved characters percent-encoded, as for a query or a form. */
void cgw_url_escape(cgw_buf *out, cgw_text text);
