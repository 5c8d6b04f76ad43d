#include "protocol/amf/reader.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/date.h"
#include "base/json.h"
#include "protocol/amf/uid.h"

#define TOO_LARGE ((cgw_status){413, "the values are over twice limits.message_size as JSON"})

/* The years 1 and 10000, in milliseconds since 1970. */
#define EARLIEST_MS (-62135596800000.0)
#define LATEST_MS 253402300800000.0

typedef struct cgw_amf_traits {
    cgw_text type;
    size_t first_name, sealed_count; /* in the reader's `names` */
    bool is_dynamic, is_externalizable;
} traits;

/* Where its JSON lies. */
typedef struct cgw_amf_object {
    size_t at, len; /* `len` is 0 while it is being read */
    unsigned height;
} object;

void cgw_amf_fail(cgw_amf_reader *reader, cgw_status fault)
{
    if (!reader->fault.code)
        reader->fault = fault;
    reader->rest.len = 0;
}

cgw_text cgw_amf_take(cgw_amf_reader *reader, size_t len)
{
    if (len > reader->rest.len) {
        cgw_amf_fail(reader, CGW_AMF_MALFORMED);
        return CGW_TEXT("");
    }
    cgw_text taken = {reader->rest.at, len};
    reader->rest = (cgw_text){taken.at + len, reader->rest.len - len};
    return taken;
}

uint64_t cgw_amf_take_number(cgw_amf_reader *reader, size_t len)
{
    return cgw_text_big_endian(cgw_amf_take(reader, len));
}

/* Up to three bytes give seven bits each, and a fourth gives eight. */
static uint32_t take_u29(cgw_amf_reader *self)
{
    uint32_t number = 0;
    for (int i = 0; i < 3; i++) {
        uint32_t byte = (uint32_t)cgw_amf_take_number(self, 1);
        number = number << 7 | (byte & 0x7f);
        if (byte < 0x80)
            return number;
    }
    return number << 8 | (uint32_t)cgw_amf_take_number(self, 1);
}

static bool goes_on(cgw_amf_reader *self)
{
    if (self->json->len > self->json_max)
        cgw_amf_fail(self, TOO_LARGE);
    return !self->fault.code;
}

static bool is_known(cgw_amf_reader *self, size_t reference, size_t count)
{
    if (reference >= count)
        cgw_amf_fail(self, CGW_AMF_MALFORMED);
    return !self->fault.code;
}

/* BlazeDS's classes write a character past U+FFFF as Java does, and the players as UTF-8 does. */
static void add_text(cgw_amf_reader *self, cgw_text text)
{
    CGW_AUTO_BUF(plain);
    cgw_buf_add_modified_utf8(&plain, text);
    if (!cgw_text_is_utf8(cgw_buf_text(&plain)))
        cgw_amf_fail(self, (cgw_status){400, "a string is not valid Unicode"});
    cgw_json_quote(self->json, cgw_buf_text(&plain));
}

static cgw_text take_string(cgw_amf_reader *self)
{
    uint32_t head = take_u29(self);
    if (!(head & CGW_AMF_INLINE))
        return is_known(self, head >> 1, self->string_count) ? self->strings[head >> 1] : CGW_TEXT("");
    cgw_text string = cgw_amf_take(self, head >> 1);
    if (string.len) {
        self->strings = cgw_grow(self->strings, self->string_count, sizeof string);
        self->strings[self->string_count++] = string;
    }
    return string;
}

/* Goes before each element and member. */
static void separate(cgw_buf *json)
{
    if (json->at[json->len - 1] != '[' && json->at[json->len - 1] != '{')
        cgw_buf_putc(json, ',');
}

static void begin_member(cgw_amf_reader *self, cgw_text name)
{
    separate(self->json);
    add_text(self, name);
    cgw_buf_putc(self->json, ':');
}

static void read_member(cgw_amf_reader *self, cgw_text name)
{
    begin_member(self, name);
    cgw_amf_read_value(self);
}

/* An empty name ends them. */
static void read_members(cgw_amf_reader *self, cgw_text name)
{
    for (; name.len && goes_on(self); name = take_string(self))
        read_member(self, name);
}

static void read_elements(cgw_amf_reader *self, uint32_t count, void (*read)(cgw_amf_reader *self))
{
    cgw_buf_putc(self->json, '[');
    for (; count && goes_on(self); count--) {
        separate(self->json);
        read(self);
    }
    cgw_buf_putc(self->json, ']');
}

static void read_double(cgw_amf_reader *self)
{
    cgw_json_ieee754(self->json, cgw_amf_take_number(self, sizeof(double)), false);
}

static void read_int(cgw_amf_reader *self)
{
    cgw_buf_printf(self->json, "%" PRId32, (int32_t)cgw_amf_take_number(self, sizeof(int32_t)));
}

static void read_uint(cgw_amf_reader *self)
{
    cgw_buf_number(self->json, cgw_amf_take_number(self, sizeof(uint32_t)));
}

static void read_pair(cgw_amf_reader *self)
{
    self->depth++;
    read_elements(self, 2, cgw_amf_read_value);
    self->depth--;
}

static void read_date(cgw_amf_reader *self)
{
    double ms;
    memcpy(&ms, &(uint64_t){cgw_amf_take_number(self, sizeof ms)}, sizeof ms);
    if (isnan(ms)) { /* an invalid Date */
        cgw_buf_puts(self->json, "null");
    } else if (ms < EARLIEST_MS || ms >= LATEST_MS) {
        cgw_amf_fail(self, (cgw_status){400, "a date is outside the years 1 to 9999"});
    } else {
        cgw_buf_putc(self->json, '"');
        cgw_date_write(self->json, (int64_t)ms);
        cgw_buf_putc(self->json, '"');
    }
}

/* One that has named members too becomes an object. */
static void read_array(cgw_amf_reader *self, uint32_t count)
{
    cgw_text name = take_string(self);
    if (!name.len) {
        read_elements(self, count, cgw_amf_read_value);
        return;
    }
    cgw_buf_putc(self->json, '{');
    read_members(self, name);
    for (uint32_t i = 0; i < count && goes_on(self); i++) {
        cgw_buf_printf(self->json, ",\"%" PRIu32 "\":", i);
        cgw_amf_read_value(self);
    }
    cgw_buf_putc(self->json, '}');
}

static void read_vector(cgw_amf_reader *self, unsigned marker, uint32_t count)
{
    static void (*const readers[])(cgw_amf_reader *) = {read_int, read_uint, read_double, cgw_amf_read_value,
                                                        read_pair};
    cgw_amf_take(self, 1); /* whether its length is fixed, or a dictionary's keys are weak */
    if (marker == CGW_AMF_OBJECT_VECTOR)
        take_string(self); /* the type of its elements */
    read_elements(self, count, readers[marker - CGW_AMF_INT_VECTOR]);
}

static void begin_object(cgw_amf_reader *self, cgw_text type)
{
    cgw_buf_putc(self->json, '{');
    if (!type.len)
        return;
    begin_member(self, CGW_TEXT(CGW_AMF_TYPE));
    add_text(self, type);
}

/* A small form has an id as a ByteArray. */
static void read_uid(cgw_amf_reader *self)
{
    static const char head[] = {CGW_AMF_BYTE_ARRAY, CGW_AMF_UID_BYTES << 1 | CGW_AMF_INLINE};
    if (!cgw_text_starts(self->rest, CGW_KEY(head)) || self->rest.len < sizeof head + CGW_AMF_UID_BYTES) {
        cgw_amf_read_value(self);
        return;
    }
    cgw_amf_uid uid;
    memcpy(uid.bytes, cgw_amf_take(self, sizeof head + sizeof uid.bytes).at + sizeof head, sizeof uid.bytes);
    size_t at = self->json->len;
    cgw_json_quote(self->json, cgw_amf_uid_write(&uid, (char[CGW_AMF_UID_LEN + 1]){0}));
    self->objects = cgw_grow(self->objects, self->object_count, sizeof(object));
    self->objects[self->object_count++] = (object){at, self->json->len - at};
}

enum { FLAGS_A_BYTE = 7, GROUP_MAX = FLAGS_A_BYTE + 2 };

/* The members of a class, in the order of their flags. A name that starts with # is that of an id as bytes.
 */
typedef const char *const group[GROUP_MAX];

static void read_group(cgw_amf_reader *self, group names)
{
    cgw_text flags = {self->rest.at, 1};
    while (cgw_amf_take_number(self, 1) & CGW_AMF_MORE_FLAGS)
        flags.len++;
    for (size_t place = 0; place < flags.len * FLAGS_A_BYTE && goes_on(self); place++) {
        if (!((unsigned char)flags.at[place / FLAGS_A_BYTE] >> place % FLAGS_A_BYTE & 1))
            continue;
        const char *name = place < GROUP_MAX && names[place] ? names[place] : "reserved";
        begin_member(self, cgw_text_of(name + (*name == '#')));
        (*name == '#' ? read_uid : cgw_amf_read_value)(self);
    }
}

/* It reads as its full form does. `own` is NULL if the class adds no group. */
static void read_small_form(cgw_amf_reader *self, cgw_text type, group own)
{
    begin_object(self, type);
    read_group(self, (group){"body", "clientId", "destination", "headers", "messageId", "timestamp",
                             "timeToLive", "#clientId", "#messageId"});
    read_group(self, (group){"correlationId", "#correlationId"});
    if (own)
        read_group(self, own);
    cgw_buf_putc(self->json, '}');
}

/* Only its class knows where such an object ends. */
static void read_externalizable(cgw_amf_reader *self, cgw_text type)
{
    if (cgw_text_is(type, "flex.messaging.io.ArrayCollection") ||
        cgw_text_is(type, "flex.messaging.io.ArrayList") ||
        cgw_text_is(type, "flex.messaging.io.ObjectProxy"))
        cgw_amf_read_value(self);
    else if (cgw_text_is(type, "DSA"))
        read_small_form(self, CGW_TEXT(CGW_AMF_MESSAGES "AsyncMessage"), NULL);
    else if (cgw_text_is(type, "DSC"))
        read_small_form(self, CGW_TEXT(CGW_AMF_MESSAGES "CommandMessage"), (group){"operation"});
    else if (cgw_text_is(type, "DSK"))
        read_small_form(self, CGW_TEXT(CGW_AMF_MESSAGES "AcknowledgeMessage"), (group){NULL});
    else
        cgw_amf_fail(self, (cgw_status){400, "an IExternalizable of an application cannot be read as data"});
}

static traits take_traits(cgw_amf_reader *self, uint32_t head)
{
    if (!(head & CGW_AMF_TRAITS_INLINE))
        return is_known(self, head >> 2, self->traits_count) ? self->traits[head >> 2] : (traits){0};
    traits read = {take_string(self), self->name_count, 0, head & CGW_AMF_DYNAMIC,
                   head & CGW_AMF_EXTERNALIZABLE};
    for (; !read.is_externalizable && read.sealed_count < head >> CGW_AMF_SEALED_SHIFT && goes_on(self);
         read.sealed_count++) {
        self->names = cgw_grow(self->names, self->name_count, sizeof(cgw_text));
        self->names[self->name_count++] = take_string(self);
    }
    self->traits = cgw_grow(self->traits, self->traits_count, sizeof read);
    self->traits[self->traits_count++] = read;
    return read;
}

static void read_object(cgw_amf_reader *self, uint32_t head)
{
    traits own = take_traits(self, head);
    if (own.is_externalizable) {
        read_externalizable(self, own.type);
        return;
    }
    begin_object(self, own.type);
    for (size_t i = 0; i < own.sealed_count && goes_on(self); i++)
        read_member(self, self->names[own.first_name + i]);
    if (own.is_dynamic)
        read_members(self, take_string(self));
    cgw_buf_putc(self->json, '}');
}

static void copy_object(cgw_amf_reader *self, size_t reference)
{
    if (!is_known(self, reference, self->object_count))
        return;
    object original = self->objects[reference];
    self->deepest = MAX(self->deepest, self->depth + original.height);
    if (!original.len)
        cgw_amf_fail(self, (cgw_status){400, "a value contains itself"});
    else if (self->deepest > CGW_AMF_DEPTH_MAX)
        cgw_amf_fail(self, CGW_AMF_TOO_DEEP);
    else if (self->json->len + original.len > self->json_max)
        cgw_amf_fail(self, TOO_LARGE);
    if (self->fault.code)
        return;
    cgw_buf_room(self->json, original.len); /* first, as it may move the original */
    cgw_buf_add(self->json, (cgw_text){self->json->at + original.at, original.len});
}

static void read_inline(cgw_amf_reader *self, unsigned marker, uint32_t head)
{
    if (marker == CGW_AMF_OBJECT)
        read_object(self, head);
    else if (marker == CGW_AMF_ARRAY)
        read_array(self, head >> 1);
    else if (marker == CGW_AMF_DATE)
        read_date(self);
    else if (marker == CGW_AMF_BYTE_ARRAY)
        cgw_json_base64(self->json, cgw_amf_take(self, head >> 1), CGW_NO_TEXT, CGW_NO_TEXT);
    else if (marker == CGW_AMF_XML || marker == CGW_AMF_XML_DOCUMENT)
        add_text(self, cgw_amf_take(self, head >> 1));
    else
        read_vector(self, marker, head >> 1);
}

/* A value that later ones may refer to. */
static void read_complex(cgw_amf_reader *self, unsigned marker)
{
    uint32_t head = take_u29(self);
    if (!(head & CGW_AMF_INLINE)) {
        copy_object(self, head >> 1);
        return;
    }
    if (self->depth >= CGW_AMF_DEPTH_MAX) {
        cgw_amf_fail(self, CGW_AMF_TOO_DEEP);
        return;
    }
    size_t place = self->object_count, at = self->json->len;
    self->objects = cgw_grow(self->objects, place, sizeof(object));
    self->objects[self->object_count++] = (object){0};
    unsigned deepest_before = self->deepest;
    self->deepest = ++self->depth;
    read_inline(self, marker, head);
    self->objects[place] = (object){at, self->json->len - at, self->deepest - --self->depth};
    self->deepest = MAX(self->deepest, deepest_before);
}

void cgw_amf_read_value(cgw_amf_reader *reader)
{
    unsigned marker = (unsigned)cgw_amf_take_number(reader, 1);
    reader->deepest = MAX(reader->deepest, reader->depth);
    if (marker <= CGW_AMF_TRUE) {
        cgw_buf_puts(reader->json, (const char *[]){"null", "null", "false", "true"}[marker]);
    } else if (marker == CGW_AMF_INTEGER) {
        int32_t number = (int32_t)take_u29(reader);
        cgw_buf_printf(reader->json, "%" PRId32,
                       number < CGW_AMF_INTEGER_LIMIT ? number : number - 2 * CGW_AMF_INTEGER_LIMIT);
    } else if (marker == CGW_AMF_DOUBLE) {
        read_double(reader);
    } else if (marker == CGW_AMF_STRING) {
        add_text(reader, take_string(reader));
    } else if (marker <= CGW_AMF_DICTIONARY) {
        read_complex(reader, marker);
    } else {
        cgw_amf_fail(reader, CGW_AMF_MALFORMED);
    }
    goes_on(reader);
}

void cgw_amf_reader_forget(cgw_amf_reader *reader)
{
    free(reader->strings);
    free(reader->names);
    free(reader->traits);
    free(reader->objects);
    *reader = (cgw_amf_reader){reader->rest, reader->json, reader->json_max, reader->fault};
}
