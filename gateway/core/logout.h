/* logout.h: a protocol's call for OpenID Connect's back-channel logout, by which a provider revokes the
 * tokens of one sign-in or of one subject. */
#pragma once

#include <netinet/in.h>

#include "core/interface.h"

/* Completes once the revocation is in force and stored. A token that does not pass gets 400. */
void cgw_logout(cgw_session_manager *manager, const struct in6_addr *address, cgw_text token,
                cgw_completion *completion);
