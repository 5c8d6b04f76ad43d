#include "protocol/amf/envelope.h"

#include "base/json.h"
#include "protocol/amf/reader.h"

enum { VERSION = 3, RESPONSE_MAX = 64, HEADERS_MAX = 16 };

/* The first byte of an AMF0 value. */
enum {
    NUMBER,
    BOOLEAN,
    STRING,
    OBJECT,
    NULL_VALUE = 5,
    UNDEFINED,
    ECMA_ARRAY = 8,
    OBJECT_END,
    STRICT_ARRAY,
    DATE,
    LONG_STRING,
};

static cgw_text take_string(cgw_amf_reader *reader)
{
    return cgw_amf_take(reader, cgw_amf_take_number(reader, sizeof(uint16_t)));
}

static void skip_value(cgw_amf_reader *reader, unsigned depth);

static void skip_members(cgw_amf_reader *reader, unsigned depth)
{
    while (take_string(reader).len)
        skip_value(reader, depth + 1);
    if (cgw_amf_take_number(reader, 1) != OBJECT_END)
        cgw_amf_fail(reader, CGW_AMF_MALFORMED);
}

/* Flex puts nothing of its own in a header, but an application may. The length in front is often unknown. */
static void skip_value(cgw_amf_reader *reader, unsigned depth)
{
    unsigned marker = (unsigned)cgw_amf_take_number(reader, 1);
    bool is_counted = marker == ECMA_ARRAY || marker == STRICT_ARRAY || marker == LONG_STRING;
    uint64_t count = is_counted ? cgw_amf_take_number(reader, sizeof(uint32_t)) : 0;
    if (depth > CGW_AMF_DEPTH_MAX)
        cgw_amf_fail(reader, CGW_AMF_TOO_DEEP);
    else if (marker == CGW_AMF0_AVMPLUS)
        cgw_amf_read_value(reader);
    else if (marker == NUMBER || marker == DATE)
        cgw_amf_take(reader, sizeof(double) + (marker == DATE ? sizeof(int16_t) : 0));
    else if (marker == BOOLEAN || marker == LONG_STRING)
        cgw_amf_take(reader, marker == BOOLEAN ? 1 : count);
    else if (marker == STRING)
        take_string(reader);
    else if (marker == OBJECT || marker == ECMA_ARRAY)
        skip_members(reader, depth);
    else if (marker == STRICT_ARRAY)
        while (count-- && !reader->fault.code)
            skip_value(reader, depth + 1);
    else if (marker != NULL_VALUE && marker != UNDEFINED)
        cgw_amf_fail(reader, CGW_AMF_MALFORMED);
}

static void skip_headers(cgw_amf_reader *reader)
{
    size_t start = reader->json->len;
    uint64_t count = cgw_amf_take_number(reader, sizeof(uint16_t));
    if (count > HEADERS_MAX)
        cgw_amf_fail(reader, (cgw_status){413, "the envelope has over 16 headers"});
    for (; count && !reader->fault.code; count--) {
        take_string(reader);
        cgw_amf_take(reader, 1 + sizeof(uint32_t)); /* whether it must be understood, and its length */
        skip_value(reader, 0);
        cgw_amf_reader_forget(reader);
    }
    reader->json->len = start;
}

/* The message is the one argument of a call: in an AMF0 array, or from some libraries in an AMF3 one. */
static void read_message(cgw_amf_reader *reader)
{
    static const char in_amf0[] = {STRICT_ARRAY, 0, 0, 0, 1, CGW_AMF0_AVMPLUS};
    bool is_in_amf0 = cgw_text_starts(reader->rest, CGW_KEY(in_amf0));
    if (is_in_amf0)
        cgw_amf_take(reader, sizeof in_amf0);
    else if (cgw_amf_take_number(reader, 1) != CGW_AMF0_AVMPLUS)
        cgw_amf_fail(reader, (cgw_status){400, "a body must be one Flex message in AMF3"});
    cgw_buf *json = reader->json;
    size_t start = json->len;
    cgw_amf_read_value(reader);
    cgw_amf_reader_forget(reader);
    cgw_json_walk arguments = {{json->at + start, json->len - start}};
    cgw_text first;
    if (is_in_amf0 || reader->fault.code || !cgw_json_is_array(arguments.rest) ||
        !cgw_json_next_element(&arguments, &first))
        return;
    memmove(json->at + start, first.at, first.len);
    json->len = start + first.len;
}

static void read_body(cgw_amf_reader *reader, bool is_last)
{
    cgw_buf *json = reader->json;
    take_string(reader); /* its target, which Flex leaves "null" */
    cgw_text response = take_string(reader);
    cgw_amf_take(reader, sizeof(uint32_t));
    if (response.len > RESPONSE_MAX)
        cgw_amf_fail(reader, CGW_AMF_MALFORMED);
    if (reader->fault.code)
        return;
    cgw_buf_puts(json, "{\"response\":");
    cgw_json_quote(json, response);
    size_t start = json->len;
    cgw_buf_puts(json, ",\"message\":");
    read_message(reader);
    if (reader->fault.code && is_last) {
        json->len = start;
        cgw_buf_printf(json, ",\"code\":%d,\"fault\":\"%s\"", reader->fault.code, reader->fault.reason);
        reader->fault = CGW_OK;
    }
    cgw_buf_puts(json, is_last ? "}" : "},");
}

cgw_status cgw_amf_envelope_read(cgw_text bytes, cgw_buf *json, size_t json_max)
{
    cgw_amf_reader reader = {bytes, json, json_max};
    if (cgw_amf_take_number(&reader, sizeof(uint16_t)) > VERSION || reader.fault.code)
        return (cgw_status){400, "the body is no AMF envelope"};
    cgw_buf_putc(json, '[');
    skip_headers(&reader);
    uint64_t count = cgw_amf_take_number(&reader, sizeof(uint16_t));
    if (count > CGW_AMF_BODIES_MAX)
        return (cgw_status){413, "the envelope has over 1000 messages"};
    for (; count && !reader.fault.code; count--)
        read_body(&reader, count == 1);
    cgw_buf_putc(json, ']');
    return reader.rest.len ? CGW_AMF_MALFORMED : reader.fault;
}

static void write_number(cgw_buf *out, size_t number, size_t len)
{
    while (len--)
        cgw_buf_putc(out, (char)(number >> 8 * len));
}

static void write_string(cgw_buf *out, cgw_text text)
{
    write_number(out, text.len, sizeof(uint16_t));
    cgw_buf_add(out, text);
}

void cgw_amf_envelope_begin(cgw_buf *out, size_t count)
{
    write_number(out, VERSION, sizeof(uint16_t));
    write_number(out, 0, sizeof(uint16_t)); /* headers */
    write_number(out, count, sizeof(uint16_t));
}

void cgw_amf_envelope_add(cgw_output *out, cgw_text response, bool is_fault, const cgw_output *reply)
{
    CGW_AUTO_BUF(target);
    cgw_json_unquote(&target, response);
    cgw_buf_puts(&target, is_fault ? "/onStatus" : "/onResult");
    write_string(&out->text, cgw_buf_text(&target));
    write_string(&out->text, CGW_TEXT(""));
    write_number(&out->text, 1 + cgw_output_size(reply), sizeof(uint32_t));
    cgw_buf_putc(&out->text, CGW_AMF0_AVMPLUS);
    cgw_output_append(out, reply);
}
