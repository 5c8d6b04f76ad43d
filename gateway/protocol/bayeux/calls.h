/* calls.h: turns a subscribe, an unsubscribe or a publish into its call on the core. */
#pragma once

#include "core/interface.h"
#include "protocol/bayeux/envelope.h"

void cgw_call_subscribe(cgw_session *session, const cgw_envelope *message, cgw_completion *completion);
cgw_status cgw_call_unsubscribe(cgw_session *session, const cgw_envelope *message);
/* The message's channel is valid. One on the notice channel is a settlement. */
void cgw_call_publish(cgw_session *session, const cgw_envelope *message, cgw_completion *completion);
