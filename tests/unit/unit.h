/* unit.h: cmocka, and seeded random numbers for property tests. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define TEST(name) static void name(__attribute__((unused)) void **state)

/* A number below `bound`. The sequence is fixed by COMETGW_SEED (default 1), which is printed once. */
uint32_t random_below(uint32_t bound);
