/* tabs.h: a browser allows few connections to one host, so only one of its sessions may hold an HTTP
 * connect at a time. The BAYEUX_BROWSER cookie, where there is one, says which sessions share a browser. */
#pragma once

#include "protocol/bayeux/client.h"

/* Notes the client's cookie, and returns whether it may hold a connect. If so, the turn is its own. */
bool cgw_tabs_take_turn(cgw_host *host, cgw_client *client, cgw_text cookie);
void cgw_tabs_leave(cgw_client *client);
