/* pool_size.h: how large a memory pool libmicrohttpd needs for a request, by its source; part of the fast
 * path. The library zeroes a pool after each request, so all of it is resident, and it is most of what a held
 * poll costs. Any thread. */
#pragma once

#include "http/peek.h"

/* The smallest pool that fits this request and its response's head. SIZE_MAX if that is unknown. */
size_t cgw_pool_size_for(const cgw_peek *peek);
