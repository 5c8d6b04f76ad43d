#include "protocol/bayeux/tabs.h"

typedef struct cgw_browser {
    cgw_map *browsers;
    size_t client_count;
    const cgw_client *last_holder;
    char id[CGW_BROWSER_ID_LEN];
} cgw_browser;

bool cgw_tabs_take_turn(cgw_host *host, cgw_client *client, cgw_text cookie)
{
    if (cookie.len != CGW_BROWSER_ID_LEN)
        return true;
    if (!client->browser || !cgw_text_equals(cookie, CGW_KEY(client->browser->id))) {
        cgw_tabs_leave(client);
        client->browser = cgw_map_get(&host->browsers, cookie);
        if (!client->browser) {
            client->browser = CGW_NEW(cgw_browser);
            client->browser->browsers = &host->browsers;
            memcpy(client->browser->id, cookie.at, CGW_BROWSER_ID_LEN);
            cgw_map_put(&host->browsers, CGW_KEY(client->browser->id), client->browser);
        }
        client->browser->client_count++;
    }
    const cgw_client *holder = client->browser->last_holder;
    if (holder && holder != client && holder->poll.peer && !holder->poll.peer->ref.is_stream)
        return false;
    client->browser->last_holder = client;
    return true;
}

void cgw_tabs_leave(cgw_client *client)
{
    cgw_browser *browser = client->browser;
    client->browser = NULL;
    if (!browser)
        return;
    if (browser->last_holder == client)
        browser->last_holder = NULL;
    if (--browser->client_count)
        return;
    cgw_map_remove(browser->browsers, CGW_KEY(browser->id));
    free(browser);
}
