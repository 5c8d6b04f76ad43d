#include "core/mask.h"

#include <inttypes.h>

char *cgw_mask_ids(const cgw_session *session, const char *channel)
{
    if (!channel || !cgw_session_id_find(channel))
        return NULL;
    cgw_buf name = {0};
    for (const char *id; (id = cgw_session_id_find(channel)); channel = id + CGW_SESSION_ID_LEN) {
        cgw_buf_add(&name, (cgw_text){channel, (size_t)(id - channel)});
        if (session && memcmp(id, session->id, CGW_SESSION_ID_LEN) == 0)
            cgw_buf_printf(&name, "{%016" PRIx64 "}", session->handle);
        else
            cgw_buf_puts(&name, "{session}");
    }
    cgw_buf_puts(&name, channel);
    return cgw_buf_take(&name);
}
