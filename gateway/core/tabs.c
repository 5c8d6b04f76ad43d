#include "core/tabs.h"

typedef struct cgw_browser {
    size_t session_count;
    const cgw_session *last_holder;
    char id[CGW_BROWSER_ID_LEN];
} cgw_browser;

static void join(cgw_session *session, cgw_text cookie)
{
    cgw_browser *browser = cgw_map_get(&session->hub->browsers, cookie);
    if (!browser) {
        browser = CGW_NEW(cgw_browser);
        memcpy(browser->id, cookie.at, sizeof browser->id);
        cgw_map_put(&session->hub->browsers, CGW_KEY(browser->id), browser);
    }
    browser->session_count++;
    session->browser = browser;
}

bool cgw_tabs_take_turn(cgw_session *session, cgw_text cookie)
{
    if (cookie.len != CGW_BROWSER_ID_LEN)
        return true;
    if (!session->browser || !cgw_text_equals(cookie, CGW_KEY(session->browser->id))) {
        cgw_tabs_leave(session);
        join(session, cookie);
    }
    const cgw_session *holder = session->browser->last_holder;
    if (holder && holder != session && holder->poll.line && !holder->poll.line->is_stream)
        return false;
    session->browser->last_holder = session;
    return true;
}

void cgw_tabs_leave(cgw_session *session)
{
    cgw_browser *browser = session->browser;
    session->browser = NULL;
    if (!browser)
        return;
    if (browser->last_holder == session)
        browser->last_holder = NULL;
    if (--browser->session_count == 0) {
        cgw_map_remove(&session->hub->browsers, CGW_KEY(browser->id));
        free(browser);
    }
}
