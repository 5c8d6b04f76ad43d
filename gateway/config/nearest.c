#include "config/nearest.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

enum { WORD_MAX = 40 };

static int same(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, replacements and swaps of neighbours; letter case is free. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t rows = strnlen(a, WORD_MAX), columns = strnlen(b, WORD_MAX);
    size_t cost[WORD_MAX + 1][WORD_MAX + 1];
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            size_t best = i + j;
            if (i && j)
                best = MIN(MIN(cost[i - 1][j], cost[i][j - 1]) + 1,
                           cost[i - 1][j - 1] + !same(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same(a[i - 1], b[j - 2]) && same(a[i - 2], b[j - 1]))
                best = MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    }
    return cost[rows][columns];
}

void cgw_nearest_offer(cgw_nearest *nearest, const char *known)
{
    size_t distance = edit_distance(nearest->typed, known);
    /* "username" is nearer to "user" than its length suggests. */
    if (distance > 2 && strlen(nearest->typed) > 2 &&
        (strcasestr(nearest->typed, known) || strcasestr(known, nearest->typed)))
        distance = 2;
    if (!nearest->word || distance < nearest->distance)
        *nearest = (cgw_nearest){nearest->typed, known, distance};
}
