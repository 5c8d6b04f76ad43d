/* hash.h: SipHash-1-3, for hash tables and for ids that must stay the same. */
#pragma once

#include <stdint.h>

#include "base/text.h"

/* Keyed at random for each process, so a client can neither predict nor collide it. Any thread. */
uint64_t cgw_hash(cgw_text bytes);
/* The same in every process and release, for names that are stored or given to a broker.
 * Pass 0 as `seed`, or an earlier result to hash several values. */
uint64_t cgw_hash_stable(uint64_t seed, cgw_text bytes);
