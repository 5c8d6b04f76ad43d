#include "router/java_object.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "base/json.h"
#include "router/java_stream.h"

/* Where a class keeps its data, by the "Serialized Form" page of the JDK's documentation. */
typedef enum {
    BOX,            /* a primitive in `field` */
    LIST,           /* in its elements */
    MAP,            /* in its elements, each key before its value */
    CONCURRENT_MAP, /* the same, with two nulls at the end */
    IMMUTABLE,      /* List.of, Set.of or Map.of: in its elements, and `field` says which it is */
    ARRAY_LIST,     /* in the array in `field` */
    VECTOR,         /* the same, but only the first elementCount */
    ONE_ELEMENT,    /* in `field` */
    ONE_ENTRY,      /* in k and v */
    WRAPPER,        /* in the collection in `field` */
} layout;

static const struct known_class {
    const char *name;
    layout layout;
    const char *field;
} known_classes[] = {
    {"java.lang.Integer", BOX, "value"},
    {"java.lang.Long", BOX, "value"},
    {"java.lang.Double", BOX, "value"},
    {"java.lang.Boolean", BOX, "value"},
    {"java.lang.Float", BOX, "value"},
    {"java.lang.Short", BOX, "value"},
    {"java.lang.Byte", BOX, "value"},
    {"java.util.HashMap", MAP, NULL},
    {"java.util.LinkedHashMap", MAP, NULL},
    {"java.util.TreeMap", MAP, NULL},
    {"java.util.Hashtable", MAP, NULL},
    {"java.util.ArrayList", LIST, NULL},
    {"java.util.LinkedList", LIST, NULL},
    {"java.util.Vector", VECTOR, "elementData"},
    {"java.util.CollSer", IMMUTABLE, "tag"},
    {"java.util.Arrays$ArrayList", ARRAY_LIST, "a"},
    {"java.util.Collections$EmptyList", LIST, NULL},
    {"java.util.Collections$EmptyMap", MAP, NULL},
    {"java.util.Collections$SingletonList", ONE_ELEMENT, "element"},
    {"java.util.Collections$SingletonMap", ONE_ENTRY, NULL},
    {"java.util.Collections$UnmodifiableList", WRAPPER, "list"},
    {"java.util.Collections$UnmodifiableMap", WRAPPER, "m"},
    {"java.util.Collections$SynchronizedList", WRAPPER, "list"},
    {"java.util.Collections$SynchronizedMap", WRAPPER, "m"},
    {"java.util.concurrent.ConcurrentHashMap", CONCURRENT_MAP, NULL},
    {"java.util.concurrent.CopyOnWriteArrayList", LIST, NULL},
};

enum { IMMUTABLE_LIST = 1, IMMUTABLE_MAP = 3, IMMUTABLE_LIST_WITH_NULLS = 4 };

/* References let a short stream repeat a value without end, so the work has a bound of its own. */
enum { STEPS_MAX = 16 * CGW_JAVA_NODES_MAX };

typedef const cgw_java_node node;

typedef struct {
    node *nodes;
    cgw_buf *out, text;
    size_t most, steps;
    int depth;
} writer;

/* The next child of `parent` after `child`, which is NULL at first. NULL at the end. */
static node *next_child(writer *self, node *parent, node *child)
{
    node *next = child ? self->nodes + child->end : parent + 1;
    self->steps++;
    return next < self->nodes + parent->end ? next : NULL;
}

static node *next_element(writer *self, node *parent, node *child)
{
    do
        child = next_child(self, parent, child);
    while (child && child->role != CGW_JAVA_ELEMENT);
    return child;
}

static node *resolve(const writer *self, node *value)
{
    return value && value->kind == CGW_JAVA_REFERENCE ? self->nodes + value->link : value;
}

/* NULL if the object has none so named. */
static node *field_of(writer *self, node *object, const char *name)
{
    for (node *child = NULL; (child = next_child(self, object, child));)
        if (child->role > 0 && cgw_text_is(self->nodes[child->role].bytes, name))
            return resolve(self, child);
    return NULL;
}

static bool is_a(node *value, cgw_java_kind kind)
{
    return value && value->kind == kind;
}

/* NULL unless `value` is an object of a known class. A subclass may hold more, so it is not known. */
static const struct known_class *class_of(const writer *self, node *value)
{
    for (size_t i = 0; is_a(value, CGW_JAVA_OBJECT) && i < CGW_COUNT(known_classes); i++)
        if (cgw_text_is(self->nodes[value->link].bytes, known_classes[i].name))
            return &known_classes[i];
    return NULL;
}

static bool write_string(writer *self, node *string)
{
    self->text.len = 0;
    cgw_buf_add_modified_utf8(&self->text, string->bytes);
    cgw_json_quote(self->out, cgw_buf_text(&self->text));
    return cgw_text_is_utf8(cgw_buf_text(&self->text));
}

static bool write_primitive(writer *self, node *value)
{
    if (!is_a(value, CGW_JAVA_PRIMITIVE))
        return false;
    uint64_t bits = cgw_text_big_endian(value->bytes), sign = (uint64_t)1 << (8 * value->bytes.len - 1);
    if (value->code == 'Z')
        cgw_buf_puts(self->out, bits ? "true" : "false");
    else if (value->code == 'F' || value->code == 'D')
        cgw_json_ieee754(self->out, bits, value->code == 'F');
    else
        cgw_buf_printf(self->out, "%" PRId64, (int64_t)((bits ^ sign) - sign));
    return true;
}

/* NOLINTBEGIN(misc-no-recursion): bounded by CGW_JAVA_DEPTH_MAX */
static bool write_value(writer *self, node *value);

/* JSON has only strings for keys. Keys of different classes, such as 1 and "1", could become the same. */
static bool write_key(writer *self, node *key, node *first_key)
{
    key = resolve(self, key);
    first_key = resolve(self, first_key);
    if (is_a(key, CGW_JAVA_STRING))
        return is_a(first_key, CGW_JAVA_STRING) && write_value(self, key);
    const struct known_class *class = class_of(self, key);
    cgw_buf_putc(self->out, '"');
    bool good = class && class->layout == BOX && class == class_of(self, first_key) && write_value(self, key);
    cgw_buf_putc(self->out, '"');
    return good;
}

static bool write_entry(writer *self, node *key, node *value, node *first_key)
{
    bool good = write_key(self, key, first_key);
    cgw_buf_putc(self->out, ':');
    return good && write_value(self, value);
}

static bool write_map(writer *self, node *map, bool ends_with_nulls)
{
    node *first = next_element(self, map, NULL);
    cgw_buf_putc(self->out, '{');
    for (node *key = first; key && !(ends_with_nulls && key->kind == CGW_JAVA_NULL);) {
        node *value = next_element(self, map, key);
        if (key != first)
            cgw_buf_putc(self->out, ',');
        if (!write_entry(self, key, value, first))
            return false;
        key = next_element(self, map, value);
    }
    cgw_buf_putc(self->out, '}');
    return true;
}

static bool write_list(writer *self, node *list, uint64_t most_elements)
{
    node *element = NULL;
    cgw_buf_putc(self->out, '[');
    for (uint64_t i = 0; i < most_elements && (element = next_element(self, list, element)); i++) {
        if (i)
            cgw_buf_putc(self->out, ',');
        if (!write_value(self, element))
            return false;
    }
    cgw_buf_putc(self->out, ']');
    return true;
}

static bool write_immutable(writer *self, node *object, node *tag)
{
    uint64_t which = is_a(tag, CGW_JAVA_PRIMITIVE) ? cgw_text_big_endian(tag->bytes) & 0xff : 0;
    if (which == IMMUTABLE_MAP)
        return write_map(self, object, false);
    return (which == IMMUTABLE_LIST || which == IMMUTABLE_LIST_WITH_NULLS) &&
           write_list(self, object, UINT64_MAX);
}

static bool write_vector(writer *self, node *array, node *count)
{
    return is_a(array, CGW_JAVA_ARRAY) && is_a(count, CGW_JAVA_PRIMITIVE) &&
           write_list(self, array, cgw_text_big_endian(count->bytes));
}

static bool write_one_element(writer *self, node *element)
{
    cgw_buf_putc(self->out, '[');
    bool good = write_value(self, element);
    cgw_buf_putc(self->out, ']');
    return good;
}

static bool write_one_entry(writer *self, node *key, node *value)
{
    cgw_buf_putc(self->out, '{');
    bool good = write_entry(self, key, value, key);
    cgw_buf_putc(self->out, '}');
    return good;
}

static bool write_object(writer *self, node *object, const struct known_class *class)
{
    node *field = class->field ? field_of(self, object, class->field) : NULL;
    switch (class->layout) {
    case BOX:
        return write_primitive(self, field);
    case LIST:
        return write_list(self, object, UINT64_MAX);
    case MAP:
    case CONCURRENT_MAP:
        return write_map(self, object, class->layout == CONCURRENT_MAP);
    case IMMUTABLE:
        return write_immutable(self, object, field);
    case ARRAY_LIST:
        return is_a(field, CGW_JAVA_ARRAY) && write_list(self, field, UINT64_MAX);
    case VECTOR:
        return write_vector(self, field, field_of(self, object, "elementCount"));
    case ONE_ELEMENT:
        return write_one_element(self, field);
    case ONE_ENTRY:
        return write_one_entry(self, field_of(self, object, "k"), field_of(self, object, "v"));
    default:
        return write_value(self, field);
    }
}

/* `value` may be NULL, which fails. */
static bool write_value(writer *self, node *value)
{
    value = resolve(self, value);
    if (self->out->len > self->most || self->steps > STEPS_MAX)
        return false;
    if (is_a(value, CGW_JAVA_STRING))
        return write_string(self, value);
    if (is_a(value, CGW_JAVA_NULL)) {
        cgw_buf_puts(self->out, "null");
        return true;
    }
    const struct known_class *class = class_of(self, value);
    bool good = ++self->depth <= CGW_JAVA_DEPTH_MAX && class && write_object(self, value, class);
    self->depth--;
    return good;
}
/* NOLINTEND(misc-no-recursion) */

bool cgw_java_object_to_json(cgw_text stream, cgw_buf *out, size_t most)
{
    cgw_java_node *nodes = cgw_java_stream_parse(stream);
    size_t start = out->len;
    writer self = {.nodes = nodes, .out = out, .most = start + most};
    bool good = write_value(&self, nodes) && out->len <= self.most;
    if (!good)
        out->len = start;
    cgw_buf_free(&self.text);
    free(nodes);
    return good;
}
