/* deflate.h: the messages of permessage-deflate (RFC 7692), with no context takeover in either direction. */
#pragma once

#include "base/text.h"

/* Valid until the next call. */
cgw_text deflate_message(cgw_text message);
/* Valid until the next call, and absent if `payload` is damaged or refers to an earlier message. */
cgw_text inflate_message(cgw_text payload);
