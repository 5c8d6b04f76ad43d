/* discovery.h: reads an OpenID provider's configuration, by OpenID Connect Discovery 1.0. Pure. */
#pragma once

#include "base/error.h"
#include "base/text.h"

/* The URL of the key set of `issuer`, for the caller to free. On failure returns NULL and fills `err`. */
char *cgw_discovery_read(cgw_text document, const char *issuer, cgw_error *err);
