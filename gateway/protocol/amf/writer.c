#include "protocol/amf/writer.h"

#include <math.h>
#include <openssl/evp.h>
#include <stdlib.h>

#include "base/json.h"

static void write_u29(cgw_buf *out, uint32_t number)
{
    bool is_long = number >= 1 << 21; /* the last of four bytes has eight bits */
    for (int shift = is_long ? 22 : 14; shift > 1; shift -= 7)
        if (is_long || number >> shift)
            cgw_buf_putc(out, (char)(number >> shift | 0x80));
    cgw_buf_putc(out, (char)(is_long ? number : number & 0x7f));
}

void cgw_amf_write_name(cgw_buf *out, cgw_text name)
{
    write_u29(out, (uint32_t)name.len << 1 | CGW_AMF_INLINE);
    cgw_buf_add(out, name);
}

void cgw_amf_write_string(cgw_buf *out, cgw_text text)
{
    cgw_buf_putc(out, text.at ? CGW_AMF_STRING : CGW_AMF_NULL);
    if (text.at)
        cgw_amf_write_name(out, text);
}

void cgw_amf_write_bytes(cgw_buf *out, cgw_text bytes)
{
    cgw_buf_putc(out, CGW_AMF_BYTE_ARRAY);
    cgw_amf_write_name(out, bytes);
}

void cgw_amf_write_number(cgw_buf *out, double number)
{
    if (number >= -CGW_AMF_INTEGER_LIMIT && number < CGW_AMF_INTEGER_LIMIT && number == (int32_t)number &&
        (number != 0 || !signbit(number))) {
        cgw_buf_putc(out, CGW_AMF_INTEGER);
        write_u29(out, (uint32_t)(int32_t)number & (2 * CGW_AMF_INTEGER_LIMIT - 1));
        return;
    }
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    bits = htobe64(bits);
    cgw_buf_putc(out, CGW_AMF_DOUBLE);
    cgw_buf_add(out, CGW_KEY(bits));
}

void cgw_amf_begin_array(cgw_buf *out, uint32_t count)
{
    cgw_buf_putc(out, CGW_AMF_ARRAY);
    write_u29(out, count << 1 | CGW_AMF_INLINE);
    cgw_amf_write_name(out, CGW_TEXT("")); /* it has no named members */
}

static void begin_traits(cgw_buf *out, cgw_text type, uint32_t sealed_count, unsigned flags)
{
    cgw_buf_putc(out, CGW_AMF_OBJECT);
    write_u29(out, sealed_count << CGW_AMF_SEALED_SHIFT | flags | CGW_AMF_TRAITS_INLINE | CGW_AMF_INLINE);
    cgw_amf_write_name(out, type);
}

void cgw_amf_begin_class(cgw_buf *out, const char *type, const char *const *names)
{
    uint32_t count = 0;
    while (names && names[count])
        count++;
    begin_traits(out, cgw_text_of(type), count, names ? 0 : CGW_AMF_EXTERNALIZABLE);
    for (uint32_t i = 0; i < count; i++)
        cgw_amf_write_name(out, cgw_text_of(names[i]));
}

void cgw_amf_begin_object(cgw_buf *out)
{
    begin_traits(out, CGW_TEXT(""), 0, CGW_AMF_DYNAMIC);
}

void cgw_amf_end_object(cgw_buf *out)
{
    cgw_amf_write_name(out, CGW_TEXT(""));
}

bool cgw_amf_decode_base64(cgw_buf *out, cgw_text text)
{
    EVP_ENCODE_CTX *context = EVP_ENCODE_CTX_new();
    if (!context)
        abort(); /* out of memory */
    unsigned char *room = (unsigned char *)cgw_buf_room(out, text.len);
    int len = 0, last_len = 0;
    EVP_DecodeInit(context);
    bool is_valid =
        !memchr(text.at, '-', text.len) && /* which OpenSSL takes for the end */
        EVP_DecodeUpdate(context, room, &len, (const unsigned char *)text.at, (int)text.len) >= 0 &&
        EVP_DecodeFinal(context, room + len, &last_len) >= 0;
    EVP_ENCODE_CTX_free(context);
    out->len += is_valid ? (size_t)(len + last_len) : 0;
    return is_valid;
}

/* The result lasts until the next use of `space`. */
static cgw_text unquoted(cgw_text string, cgw_buf *space)
{
    space->len = 0;
    return cgw_json_unquote(space, string) ? cgw_buf_text(space) : CGW_NO_TEXT;
}

/* What one pass over a JSON object finds. */
typedef struct {
    uint32_t count;
    cgw_text type, base64, content_type;
    bool has_empty_name;
} survey;

static survey survey_of(cgw_text object)
{
    survey found = {0};
    cgw_text name, value;
    for (cgw_json_walk walk = {object}; cgw_json_next_member(&walk, &name, &value); found.count++) {
        found.has_empty_name |= cgw_text_is(name, "\"\"");
        if (cgw_text_is(name, "\"" CGW_AMF_TYPE "\""))
            found.type = value;
        else if (cgw_text_is(name, "\"base64\""))
            found.base64 = value;
        else if (cgw_text_is(name, "\"contentType\""))
            found.content_type = value;
    }
    return found;
}

static bool write_as_bytes(cgw_buf *out, const survey *found, cgw_buf *space)
{
    CGW_AUTO_BUF(bytes);
    if (found->count != 2 || !cgw_json_is_string(found->base64) ||
        !cgw_json_string_is(found->content_type, CGW_TEXT(CGW_OCTET_STREAM)) ||
        !cgw_amf_decode_base64(&bytes, unquoted(found->base64, space)))
        return false;
    cgw_amf_write_bytes(out, cgw_buf_text(&bytes));
    return true;
}

/* One publisher must not make another's client build a message of Flex, or fail on a class that reads itself.
 */
static bool is_applications_type(cgw_text type)
{
    return type.len && !cgw_text_starts(type, CGW_TEXT("flex.")) && !cgw_text_starts(type, CGW_TEXT("mx.")) &&
           !(type.len == strlen("DSA") && cgw_text_starts(type, CGW_TEXT("DS")));
}

static void write_value(cgw_buf *out, cgw_text json, cgw_buf *space);

/* Only a sealed member can have an empty name. */
static void write_sealed(cgw_buf *out, cgw_text object, const survey *found, bool is_typed, cgw_buf *space)
{
    const char *skipped = is_typed ? found->type.at : NULL;
    begin_traits(out, is_typed ? unquoted(found->type, space) : CGW_TEXT(""), found->count - is_typed, 0);
    cgw_text name, value;
    for (cgw_json_walk walk = {object}; cgw_json_next_member(&walk, &name, &value);)
        if (value.at != skipped)
            cgw_amf_write_name(out, unquoted(name, space));
    for (cgw_json_walk walk = {object}; cgw_json_next_member(&walk, &name, &value);)
        if (value.at != skipped)
            write_value(out, value, space);
}

static void write_object(cgw_buf *out, cgw_text object, cgw_buf *space)
{
    survey found = survey_of(object);
    if (write_as_bytes(out, &found, space))
        return;
    bool is_typed = is_applications_type(unquoted(found.type, space));
    if (is_typed || found.has_empty_name) {
        write_sealed(out, object, &found, is_typed, space);
        return;
    }
    cgw_amf_begin_object(out);
    cgw_text name, value;
    for (cgw_json_walk walk = {object}; cgw_json_next_member(&walk, &name, &value);) {
        cgw_amf_write_name(out, unquoted(name, space));
        write_value(out, value, space);
    }
    cgw_amf_end_object(out);
}

static void write_array(cgw_buf *out, cgw_text array, cgw_buf *space)
{
    uint32_t count = 0;
    cgw_text value;
    for (cgw_json_walk walk = {array}; cgw_json_next_element(&walk, &value);)
        count++;
    cgw_amf_begin_array(out, count);
    for (cgw_json_walk walk = {array}; cgw_json_next_element(&walk, &value);)
        write_value(out, value, space);
}

static void write_value(cgw_buf *out, cgw_text json, cgw_buf *space)
{
    if (!json.at || json.at[0] == 'n') {
        cgw_buf_putc(out, CGW_AMF_NULL);
    } else if (json.at[0] == 't' || json.at[0] == 'f') {
        cgw_buf_putc(out, json.at[0] == 't' ? CGW_AMF_TRUE : CGW_AMF_FALSE);
    } else if (cgw_json_is_string(json)) {
        cgw_amf_write_string(out, unquoted(json, space));
    } else if (cgw_json_is_array(json)) {
        write_array(out, json, space);
    } else if (cgw_json_is_object(json)) {
        write_object(out, json, space);
    } else {
        space->len = 0;
        cgw_buf_add(space, json);
        cgw_amf_write_number(out, strtod(cgw_buf_string(space), NULL));
    }
}

void cgw_amf_write_json(cgw_buf *out, cgw_text json)
{
    CGW_AUTO_BUF(space);
    write_value(out, json, &space);
}
