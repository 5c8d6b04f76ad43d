/* export.h: what a page for another gateway needs besides its messages. Such a read takes every message,
 * expired or not and whoever it is for, as the other gateway's marks must come out the same. On the
 * retention's thread. */
#pragma once

#include "history/retention.h"

/* The sequence after which a new gateway starts, so that it is not sent more than it can take in time. */
uint64_t cgw_export_start(const cgw_retention *retention);
/* `from` is the read's. */
void cgw_export_complete(cgw_retention *retention, cgw_read_from from, uint64_t upto, cgw_page *page);
