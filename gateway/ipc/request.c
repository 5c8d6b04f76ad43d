#include "ipc/request.h"

#include "base/alloc.h"

cgw_request *cgw_request_copy(const cgw_request *request)
{
    cgw_request *copy =
        cgw_resize(NULL, 1,
                   sizeof *copy + request->body.len + request->bearer.len + request->cookie.len +
                       request->browser.len + request->last_event_id.len);
    *copy = *request;
    cgw_text *texts[] = {&copy->body, &copy->bearer, &copy->cookie, &copy->browser, &copy->last_event_id};
    char *tail = (char *)(copy + 1);
    for (size_t i = 0; i < CGW_COUNT(texts); i++) {
        if (texts[i]->at)
            texts[i]->at = memcpy(tail, texts[i]->at, texts[i]->len);
        tail += texts[i]->len;
    }
    return copy;
}
