/* uid.h: the ids of Flex, which are 16 bytes in the form of a UUID, in upper case. Pure; any thread. */
#pragma once

#include "base/text.h"
#include "protocol/amf/format.h"

typedef struct {
    unsigned char bytes[CGW_AMF_UID_BYTES];
} cgw_amf_uid;

cgw_amf_uid cgw_amf_uid_random(void);
/* `text` may be any bytes. */
bool cgw_amf_uid_read(cgw_text text, cgw_amf_uid *out);
/* Returns `out`, which ends in a NUL, as text. */
cgw_text cgw_amf_uid_write(const cgw_amf_uid *uid, char out[CGW_AMF_UID_LEN + 1]);
