/* random.h: random numbers from OpenSSL, fit for secrets such as session ids. Any thread. */
#pragma once

#include <stddef.h>
#include <stdint.h>

uint64_t cgw_random(void);
/* Writes `len` letters and digits, each of more than five random bits, and a NUL. */
void cgw_random_name(char *out, size_t len);
/* The pause after so many earlier failures in a row. It doubles from `first_ms` up to `most_ms`, less up to a
 * quarter at random. */
int64_t cgw_backoff_ms(int64_t first_ms, unsigned failures, int64_t most_ms);
