/* auth.h: how the providers under `auth` relate to each other. */
#pragma once

#include "config/config.h"

/* Whether the introspection endpoint's tokens may count as those of `issuer`. Where `introspection.issuer`
 * does not say, they may for an entry of `jwt` whose endpoint it seems to be, or whose users it shares. */
bool cgw_introspection_speaks_for(const cgw_auth_config *auth, const char *issuer);
