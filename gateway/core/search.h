/* search.h: answers an operator's INSPECT. Searches wait in line, and the first looks at so many sessions in
 * each turn, so that neither a crowd nor many consoles hold up the worker. Private to core/. */
#pragma once

#include "core/session_state.h"

void cgw_search_begin(cgw_session_manager *manager, const cgw_admin_event *question);
/* Does one turn's share of the work. */
void cgw_searches_continue(cgw_session_manager *manager);
/* Call it for a session that ends, while it is still in `live` and has its outbox. */
void cgw_searches_let_go(const cgw_session *session);
void cgw_searches_free(cgw_session_manager *manager);
