#include "base/date.h"

#include <ctype.h>
#include <time.h>

void cgw_date_write(cgw_buf *out, int64_t ms)
{
    int fraction_ms = (int)(ms % 1000 + 1000) % 1000; /* before 1970 too */
    time_t seconds = ms / 1000 - (ms % 1000 < 0);
    struct tm utc;
    char text[32];
    strftime(text, sizeof text, "%m-%dT%T", gmtime_r(&seconds, &utc));
    cgw_buf_printf(out, "%04d-%s.%03dZ", utc.tm_year + 1900, text, fraction_ms);
}

bool cgw_date_read(const char *text, int64_t *ms)
{
    struct tm fields = {0}, zone = {0};
    const char *rest = strptime(text, "%FT%T", &fields);
    int64_t fraction_ms = 0;
    if (rest && rest[0] == '.' && isdigit((unsigned char)rest[1]))
        for (int64_t unit = 100; isdigit((unsigned char)*++rest); unit /= 10)
            fraction_ms += (*rest - '0') * unit;
    rest = rest ? strptime(rest, "%z", &zone) : NULL;
    if (!rest || *rest)
        return false;
    int month = fields.tm_mon;
    *ms = ((int64_t)timegm(&fields) - zone.tm_gmtoff) * 1000 + fraction_ms;
    return fields.tm_mon == month; /* timegm turns 30 February into March */
}
