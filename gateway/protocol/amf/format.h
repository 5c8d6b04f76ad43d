/* format.h: what the reader and the writer of AMF3 agree on. */
#pragma once

/* The first byte of a value. */
enum {
    CGW_AMF_UNDEFINED,
    CGW_AMF_NULL,
    CGW_AMF_FALSE,
    CGW_AMF_TRUE,
    CGW_AMF_INTEGER,
    CGW_AMF_DOUBLE,
    CGW_AMF_STRING,
    CGW_AMF_XML_DOCUMENT,
    CGW_AMF_DATE,
    CGW_AMF_ARRAY,
    CGW_AMF_OBJECT,
    CGW_AMF_XML,
    CGW_AMF_BYTE_ARRAY,
    CGW_AMF_INT_VECTOR,
    CGW_AMF_UINT_VECTOR,
    CGW_AMF_DOUBLE_VECTOR,
    CGW_AMF_OBJECT_VECTOR,
    CGW_AMF_DICTIONARY,
};

/* The low bits of the number that starts an object. Above them is the count of its sealed members. */
enum {
    CGW_AMF_INLINE = 1, /* or else the rest of the number is a reference; so too for strings and arrays */
    CGW_AMF_TRAITS_INLINE = 2,
    CGW_AMF_EXTERNALIZABLE = 4,
    CGW_AMF_DYNAMIC = 8,
    CGW_AMF_SEALED_SHIFT = 4,
};

/* In an AMF0 value: the rest is AMF3. */
enum { CGW_AMF0_AVMPLUS = 0x11 };

/* An integer has 29 bits. */
enum { CGW_AMF_INTEGER_LIMIT = 1 << 28 };

/* A small form is a group of members for each class that it inherits from. A group starts with bytes of
 * flags, which say which members follow. */
enum { CGW_AMF_MORE_FLAGS = 0x80 };

enum { CGW_AMF_UID_BYTES = 16, CGW_AMF_UID_LEN = 36 };

/* The member of a JSON object that holds its class's alias. */
#define CGW_AMF_TYPE "_explicitType"
#define CGW_AMF_MESSAGES "flex.messaging.messages."
