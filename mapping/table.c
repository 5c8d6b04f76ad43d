#include "mapping/table.h"

#include <search.h>
#include <stdlib.h>

#include "mapping/template.h"

/* A trie by segment, in which each node is the table for the rest of a name. */
struct cgw_route_table {
    cgw_span literal;     /* the segment that leads here */
    void *literals;       /* children, in a tsearch tree */
    cgw_route_table *any; /* the child for a variable */
    size_t ends_here;     /* the route whose template ends here */
    size_t takes_rest;    /* the route that has a `**` next */
};

static size_t earlier(size_t a, size_t b)
{
    return a < b ? a : b;
}

static int compare_literals(const void *left, const void *right)
{
    cgw_span a = ((const cgw_route_table *)left)->literal, b = ((const cgw_route_table *)right)->literal;
    if (a.len != b.len)
        return a.len < b.len ? -1 : 1;
    return memcmp(a.at, b.at, a.len);
}

cgw_route_table *cgw_route_table_new(void)
{
    cgw_route_table *table = malloc(sizeof *table);
    if (table)
        *table = (cgw_route_table){.ends_here = CGW_NO_ROUTE, .takes_rest = CGW_NO_ROUTE};
    return table;
}

static cgw_route_table *literal_child(const cgw_route_table *node, cgw_span literal)
{
    void *found = tfind(&(cgw_route_table){.literal = literal}, &node->literals, compare_literals);
    return found ? *(cgw_route_table **)found : NULL;
}

static cgw_route_table *make_child(cgw_route_table *node, const cgw_segment *segment)
{
    if (segment->kind != CGW_SEGMENT_LITERAL) {
        if (!node->any)
            node->any = cgw_route_table_new();
        return node->any;
    }
    cgw_route_table *child = literal_child(node, segment->text);
    if (child)
        return child;
    child = cgw_route_table_new();
    if (!child)
        return NULL;
    child->literal = segment->text;
    if (tsearch(child, &node->literals, compare_literals))
        return child;
    free(child);
    return NULL;
}

bool cgw_route_table_add(cgw_route_table *table, const cgw_mapping *mapping, size_t route)
{
    for (int i = 0; i < mapping->channel.count; i++) {
        if (mapping->channel.at[i].kind == CGW_SEGMENT_REST) {
            table->takes_rest = earlier(table->takes_rest, route);
            return true;
        }
        table = make_child(table, &mapping->channel.at[i]);
        if (!table)
            return false;
    }
    table->ends_here = earlier(table->ends_here, route);
    return true;
}

/* Recurses no deeper than the longest template. */
static size_t find(const cgw_route_table *node, const char *rest)
{
    if (!node)
        return CGW_NO_ROUTE;
    if (!rest)
        return node->ends_here;
    const cgw_route_table *child = literal_child(node, cgw_span_shift(&rest, '/'));
    return earlier(node->takes_rest, earlier(find(child, rest), find(node->any, rest)));
}

size_t cgw_route_table_find(const cgw_route_table *table, const char *channel)
{
    return cgw_channel_is_reserved(channel) ? CGW_NO_ROUTE : find(table, channel + 1);
}

/* Looks up the template's least particular channels: a `*`, which equals no literal, at each variable, and
 * each number of them for a `**`. Whatever takes those takes the others too. */
size_t cgw_route_table_shadow(const cgw_route_table *table, const cgw_mapping *mapping)
{
    const cgw_template *channel = &mapping->channel;
    char probe[CGW_CHANNEL_MAX + 2 * CGW_SEGMENTS_MAX + 1];
    cgw_writer out = cgw_writer_on(probe, sizeof probe - 1);
    for (int i = 0; i < channel->count; i++) {
        cgw_writer_putc(&out, '/');
        cgw_writer_add(&out,
                       channel->at[i].kind == CGW_SEGMENT_LITERAL ? channel->at[i].text : cgw_span_of("*"));
    }
    size_t owner = find(table, probe + 1);
    bool has_rest = channel->has[CGW_SEGMENT_REST];
    for (int n = channel->count; has_rest && owner != CGW_NO_ROUTE && n <= CGW_SEGMENTS_MAX; n++) {
        cgw_writer_add(&out, cgw_span_of("/*"));
        owner = find(table, probe + 1);
    }
    return owner;
}

static void free_child(void *child)
{
    cgw_route_table_free(child);
}

void cgw_route_table_free(cgw_route_table *table)
{
    if (!table)
        return;
    tdestroy(table->literals, free_child);
    cgw_route_table_free(table->any);
    free(table);
}
