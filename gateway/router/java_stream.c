#include "router/java_stream.h"

#include "base/alloc.h"

enum {
    TC_NULL = 0x70,
    TC_REFERENCE = 0x71,
    TC_CLASSDESC = 0x72,
    TC_OBJECT = 0x73,
    TC_STRING = 0x74,
    TC_ARRAY = 0x75,
    TC_BLOCKDATA = 0x77,
    TC_ENDBLOCKDATA = 0x78,
    TC_RESET = 0x79,
    TC_LONGSTRING = 0x7c,
};
enum { SC_WRITE_METHOD = 0x01, SC_SERIALIZABLE = 0x02 };
enum { MAGIC_AND_VERSION_LEN = 4, FIRST_HANDLE = 0x7e0000, SERIAL_VERSION_LEN = 8, SUPERCLASSES_MAX = 8 };

/* Once `failed` is set, each read gives nothing, so only loops need to look at it. */
typedef struct {
    cgw_text rest;
    bool failed;
    int depth;
    cgw_java_node *nodes;
    uint32_t *handles; /* the node of each handle */
    uint32_t count, handle_count, capacity;
} parser;

static void require(parser *self, bool condition)
{
    self->failed |= !condition;
}

static cgw_text take(parser *self, uint64_t len)
{
    require(self, len <= self->rest.len);
    if (self->failed)
        return CGW_TEXT("");
    cgw_text taken = {self->rest.at, len};
    self->rest = (cgw_text){self->rest.at + len, self->rest.len - len};
    return taken;
}

static uint64_t take_number(parser *self, size_t width)
{
    return cgw_text_big_endian(take(self, width));
}

static cgw_text take_counted(parser *self, size_t width)
{
    return take(self, take_number(self, width));
}

static bool take_tag(parser *self, char tag)
{
    return !self->failed && self->rest.len && self->rest.at[0] == tag && take(self, 1).len;
}

/* Returns the node's index. Pointers to nodes do not survive this. */
static uint32_t add(parser *self, cgw_java_node node)
{
    require(self, self->count < CGW_JAVA_NODES_MAX);
    if (self->count == self->capacity) {
        self->capacity = self->capacity ? self->capacity * 2 : 64;
        self->nodes = cgw_resize(self->nodes, self->capacity, sizeof *self->nodes);
        self->handles = cgw_resize(self->handles, self->capacity, sizeof *self->handles);
    }
    node.end = self->count + 1;
    self->nodes[self->count] = node;
    return self->count++;
}

static void give_handle(parser *self, uint32_t node)
{
    self->handles[self->handle_count++] = node;
}

static uint32_t take_handle(parser *self)
{
    uint64_t handle = take_number(self, 4) - FIRST_HANDLE;
    require(self, handle < self->handle_count);
    return self->failed ? 0 : self->handles[handle];
}

/* 0 for a type that is no primitive. */
static size_t width_of(char type)
{
    static const uint8_t widths[UINT8_MAX + 1] = {
        ['B'] = 1, ['Z'] = 1, ['C'] = 2, ['S'] = 2, ['I'] = 4, ['F'] = 4, ['J'] = 8, ['D'] = 8};
    return widths[(uint8_t)type];
}

/* NOLINTBEGIN(misc-no-recursion): bounded by CGW_JAVA_DEPTH_MAX and SUPERCLASSES_MAX */
static void read_value(parser *self, int32_t role);

static void read_field(parser *self)
{
    char type = (char)take_number(self, 1);
    add(self, (cgw_java_node){.kind = CGW_JAVA_FIELD, .code = type, .bytes = take_counted(self, 2)});
    if (width_of(type))
        return;
    require(self, type == 'L' || type == '[');
    uint32_t type_name = self->count;
    read_value(self, CGW_JAVA_DESCRIBES);
    require(self, self->count == type_name + 1);
}

/* Returns the class's node, or 0 for none. */
static uint32_t read_class(parser *self, int superclasses)
{
    if (take_tag(self, TC_NULL))
        return 0;
    if (take_tag(self, TC_REFERENCE)) {
        uint32_t known = take_handle(self);
        require(self, self->nodes[known].kind == CGW_JAVA_CLASS && self->nodes[known].code);
        return self->failed ? 0 : known;
    }
    require(self, take_tag(self, TC_CLASSDESC) && superclasses <= SUPERCLASSES_MAX);
    if (self->failed)
        return 0;
    uint32_t class = add(self, (cgw_java_node){.kind = CGW_JAVA_CLASS, .bytes = take_counted(self, 2)});
    give_handle(self, class);
    take(self, SERIAL_VERSION_LEN);
    char flags = (char)take_number(self, 1);
    require(self, (flags & ~SC_WRITE_METHOD) == SC_SERIALIZABLE);
    for (uint64_t fields = take_number(self, 2); fields && !self->failed; fields--)
        read_field(self);
    require(self, take_tag(self, TC_ENDBLOCKDATA));
    self->nodes[class].end = self->count;
    uint32_t superclass = read_class(self, superclasses + 1);
    self->nodes[class].link = superclass;
    self->nodes[class].code = flags; /* last, so that no class can refer to itself as a superclass */
    return class;
}

/* The primitives that a writeObject adds are passed over: in a collection they are sizes and capacities. */
static void read_annotation(parser *self)
{
    while (!self->failed && !take_tag(self, TC_ENDBLOCKDATA)) {
        if (take_tag(self, TC_BLOCKDATA))
            take_counted(self, 1);
        else
            read_value(self, CGW_JAVA_ELEMENT);
    }
}

/* A superclass's data comes before that of its subclass. */
static void read_class_data(parser *self, uint32_t class, int superclasses)
{
    require(self, superclasses <= SUPERCLASSES_MAX);
    if (self->failed)
        return;
    if (self->nodes[class].link)
        read_class_data(self, self->nodes[class].link, superclasses + 1);
    for (uint32_t field = class + 1; field < self->nodes[class].end && !self->failed; field++) {
        if (self->nodes[field].kind != CGW_JAVA_FIELD)
            continue;
        char type = self->nodes[field].code;
        if (width_of(type))
            add(self, (cgw_java_node){CGW_JAVA_PRIMITIVE, type, (int32_t)field,
                                      .bytes = take(self, width_of(type))});
        else
            read_value(self, (int32_t)field);
    }
    if (self->nodes[class].code & SC_WRITE_METHOD)
        read_annotation(self);
}

static void read_elements(parser *self, uint32_t class)
{
    require(self, cgw_text_starts(self->nodes[class].bytes, CGW_TEXT("[L")));
    for (uint64_t left = take_number(self, 4); left && !self->failed; left--)
        read_value(self, CGW_JAVA_ELEMENT);
}

static void read_instance(parser *self, cgw_java_kind kind, int32_t role)
{
    uint32_t instance = add(self, (cgw_java_node){.kind = kind, .role = role});
    require(self, ++self->depth <= CGW_JAVA_DEPTH_MAX);
    uint32_t class = read_class(self, 0);
    require(self, class != 0);
    give_handle(self, instance);
    if (kind == CGW_JAVA_ARRAY)
        read_elements(self, class);
    else
        read_class_data(self, class, 0);
    self->depth--;
    self->nodes[instance].link = class;
    self->nodes[instance].end = self->count;
}

static void read_value(parser *self, int32_t role)
{
    uint64_t tag = take_number(self, 1);
    switch (tag) {
    case TC_NULL:
        add(self, (cgw_java_node){.kind = CGW_JAVA_NULL, .role = role});
        break;
    case TC_REFERENCE:
        add(self, (cgw_java_node){.kind = CGW_JAVA_REFERENCE, .role = role, .link = take_handle(self)});
        break;
    case TC_STRING:
    case TC_LONGSTRING:
        give_handle(self, add(self, (cgw_java_node){.kind = CGW_JAVA_STRING,
                                                    .role = role,
                                                    .bytes = take_counted(self, tag == TC_STRING ? 2 : 8)}));
        break;
    case TC_OBJECT:
    case TC_ARRAY:
        read_instance(self, tag == TC_OBJECT ? CGW_JAVA_OBJECT : CGW_JAVA_ARRAY, role);
        break;
    default:
        self->failed = true;
    }
}
/* NOLINTEND(misc-no-recursion) */

cgw_java_node *cgw_java_stream_parse(cgw_text stream)
{
    parser self = {.rest = stream};
    require(&self, cgw_text_equals(take(&self, MAGIC_AND_VERSION_LEN), CGW_TEXT("\xAC\xED\x00\x05")));
    read_value(&self, CGW_JAVA_ELEMENT);
    take_tag(&self, TC_RESET); /* ActiveMQ's client ends with one */
    free(self.handles);
    if (!self.failed && !self.rest.len)
        return self.nodes;
    free(self.nodes);
    return NULL;
}
