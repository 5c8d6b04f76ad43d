/* first_look.h: peeks at a new connection's first request, to choose the size of its memory pool. All of a
 * pool is resident, so it is most of what a held poll costs. */
#pragma once

#include "config/config.h"

typedef enum { CGW_HEAD_INCOMPLETE, CGW_HEAD_COMPLETE, CGW_HEAD_TOO_LARGE } cgw_head_state;

/* With COMPLETE, gives the pool size, or SIZE_MAX where later requests cannot be told from this one. */
cgw_head_state cgw_first_look(const cgw_config *config, int fd, const struct in6_addr *peer,
                              size_t *pool_size);
