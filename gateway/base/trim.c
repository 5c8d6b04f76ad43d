#include "base/trim.h"

#include <malloc.h>
#include <sys/param.h>

enum { LEAST_FALL = 4 << 20, LASTING_MS = 5000 };

/* A trim visits every free block, and other threads' allocations wait for it. So it waits for a fall of a
 * quarter, and for the end of that fall. The fall must also last, as that of a crowd that reconnects does
 * not. */
bool cgw_trim_if_fallen(cgw_trim *trim, int64_t used_bytes, int64_t now_ms)
{
    bool is_falling = used_bytes < trim->last_bytes;
    trim->last_bytes = used_bytes;
    trim->peak_bytes = MAX(trim->peak_bytes, used_bytes);
    if (trim->peak_bytes - used_bytes < MAX(LEAST_FALL, trim->peak_bytes / 4))
        trim->high_ms = now_ms;
    if (is_falling || now_ms < trim->high_ms + LASTING_MS)
        return false;
    malloc_trim(0);
    *trim = (cgw_trim){used_bytes, used_bytes, now_ms};
    return true;
}
