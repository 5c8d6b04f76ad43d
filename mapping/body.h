/* body.h: which form a broker message's body takes as Bayeux data. */
#pragma once

/* A route's `body` key. */
typedef enum { CGW_BODY_AUTO, CGW_BODY_JSON, CGW_BODY_TEXT, CGW_BODY_BASE64, CGW_BODY_MAP } cgw_body_mode;
