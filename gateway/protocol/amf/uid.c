#include "protocol/amf/uid.h"

#include "base/random.h"

static const char digits[] = "0123456789ABCDEF";
static const char form[] = "........-....-....-....-............";

cgw_amf_uid cgw_amf_uid_random(void)
{
    cgw_amf_uid uid;
    memcpy(uid.bytes, (uint64_t[]){cgw_random(), cgw_random()}, sizeof uid.bytes);
    return uid;
}

bool cgw_amf_uid_read(cgw_text text, cgw_amf_uid *out)
{
    *out = (cgw_amf_uid){0};
    if (text.len != CGW_AMF_UID_LEN)
        return false;
    for (size_t i = 0, nibble = 0; i < text.len; i++) {
        const char *digit = memchr(digits, text.at[i], sizeof digits - 1);
        if (form[i] == '-' ? text.at[i] != '-' : !digit)
            return false;
        if (!digit)
            continue;
        out->bytes[nibble / 2] |= (digit - digits) << (nibble % 2 ? 0 : 4);
        nibble++;
    }
    return true;
}

cgw_text cgw_amf_uid_write(const cgw_amf_uid *uid, char out[CGW_AMF_UID_LEN + 1])
{
    memcpy(out, form, sizeof form);
    for (size_t i = 0, nibble = 0; i < CGW_AMF_UID_LEN; i++) {
        if (form[i] == '-')
            continue;
        out[i] = digits[uid->bytes[nibble / 2] >> (nibble % 2 ? 0 : 4) & 0xf];
        nibble++;
    }
    return (cgw_text){out, CGW_AMF_UID_LEN};
}
