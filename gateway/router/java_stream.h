/* java_stream.h: parses a Java serialization stream, by the grammar in chapter 6 of the Java Object
 * Serialization Specification. A class is only a name and a list of fields here: nothing is loaded or run. */
#pragma once

#include "base/buf.h"

enum { CGW_JAVA_NODES_MAX = 250000, CGW_JAVA_DEPTH_MAX = 127 };

typedef enum {
    CGW_JAVA_NULL,
    CGW_JAVA_REFERENCE, /* `link` is an earlier node, which may be one that contains this one */
    CGW_JAVA_STRING,    /* `bytes` are in modified UTF-8 */
    CGW_JAVA_PRIMITIVE, /* `bytes` are big-endian, and `code` is the type's letter */
    CGW_JAVA_OBJECT,    /* `link` is its class */
    CGW_JAVA_ARRAY,     /* of objects */
    CGW_JAVA_CLASS,     /* `bytes` are its name, `code` its flags, and `link` its superclass or 0 */
    CGW_JAVA_FIELD,     /* of a class: `bytes` are its name, and `code` is its type's letter */
} cgw_java_kind;

/* What a node is to its parent: the index of the field that it is the value of, or one of these. */
enum {
    CGW_JAVA_DESCRIBES = 0, /* a part of a class descriptor */
    CGW_JAVA_ELEMENT = -1,  /* an array's element, or an object that the class's writeObject added */
};

/* A node's first child comes right after it, and each further child at the `end` of the one before. */
typedef struct {
    cgw_java_kind kind;
    char code;
    int32_t role;
    uint32_t link, end;
    cgw_text bytes;
} cgw_java_node;

/* Returns the nodes, for the caller to free; they point into `stream`, and the first is the root. NULL unless
 * the stream is exactly one object, within the limits above, and without enums, proxies, externalizable
 * classes or arrays of primitives. */
cgw_java_node *cgw_java_stream_parse(cgw_text stream);
