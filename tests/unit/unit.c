#include "unit.h"

#include <stdbool.h>
#include <stdlib.h>

uint32_t random_below(uint32_t bound)
{
    static bool seeded;
    static unsigned short generator[3];
    if (!seeded) {
        const char *given = getenv("COMETGW_SEED");
        unsigned long seed = given ? strtoul(given, NULL, 10) : 1;
        print_message("COMETGW_SEED=%lu\n", seed);
        generator[1] = (unsigned short)seed;
        generator[2] = (unsigned short)(seed >> 16);
        seeded = true;
    }
    return (uint32_t)nrand48(generator) % bound;
}
