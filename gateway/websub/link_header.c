#include "websub/link_header.h"

#include "base/buf.h"

#define SPACE " \t"

/* Reads a token or a quoted string, and returns what follows it. */
static const char *read_value(const char *at, cgw_buf *value)
{
    if (*at != '"') {
        size_t len = strcspn(at, ";,");
        cgw_buf_add(value, (cgw_text){at, len});
        return at + len;
    }
    for (at++; *at && *at != '"'; at++) {
        at += at[0] == '\\' && at[1];
        cgw_buf_putc(value, *at);
    }
    return at + (*at == '"');
}

static bool is_named(cgw_text name, const char *wanted)
{
    return name.len == strlen(wanted) && strncasecmp(name.at, wanted, name.len) == 0;
}

/* Only the first `rel` counts, and a link with an `anchor` is about another resource. */
static const char *read_parameters(const char *at, cgw_buf *relations)
{
    bool has_relations = false, has_anchor = false;
    while (*(at += strspn(at, SPACE)) == ';') {
        at += 1 + strspn(at + 1, SPACE);
        cgw_text name = {at, strcspn(at, "=;," SPACE)};
        at += name.len + strspn(at + name.len, SPACE);
        bool is_relations = !has_relations && is_named(name, "rel");
        CGW_AUTO_BUF(other);
        if (*at == '=')
            at = read_value(at + 1 + strspn(at + 1, SPACE), is_relations ? relations : &other);
        has_relations |= is_relations;
        has_anchor |= is_named(name, "anchor");
    }
    if (has_anchor)
        relations->len = 0;
    return at;
}

void cgw_link_header_read(cgw_links *links, const char *base, const char *value)
{
    for (const char *at = value; *(at += strspn(at, "," SPACE)); at += strcspn(at, ",")) {
        if (*at != '<')
            continue;
        const char *end = strchr(at, '>');
        if (!end)
            return;
        cgw_text target = {at + 1, (size_t)(end - at - 1)};
        CGW_AUTO_BUF(relations);
        at = read_parameters(end + 1, &relations);
        cgw_links_add(links, base, cgw_buf_text(&relations), target);
    }
}
