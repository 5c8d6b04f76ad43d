/* raw_body.h: a body that comes as bytes, on its way to be published. The broker gets it as it came, and the
 * subscribers of a local route as it would have come back from one. Pure; any thread. */
#pragma once

#include "ipc/original.h"
#include "ipc/status.h"
#include "mapping/body.h"

/* What the bytes hold. */
cgw_body_content cgw_raw_body_content(cgw_text bytes);
/* Fills `data` and perhaps `original`, which are empty, for a cgw_publication. `content` is as above. */
cgw_status cgw_raw_body_read(const cgw_body *body, cgw_body_content content, cgw_body_mode mode,
                             cgw_buf *data, cgw_buf *original);
