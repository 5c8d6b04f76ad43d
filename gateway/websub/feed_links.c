#include "websub/feed_links.h"

#include <expat.h>

#include "base/alloc.h"
#include "base/json.h"

/* Expat puts it between a namespace and a name. */
#define SEPARATOR ' '
#define XML_BASE "http://www.w3.org/XML/1998/namespace base"

typedef struct {
    cgw_links *links;
    XML_Parser parser;
    char *base;
    size_t depth;        /* of the open elements */
    size_t parent_depth; /* that of the open `feed` or `channel`, or 0 */
    bool is_feed;
} reading;

static bool is(const char *name, const char *local)
{
    const char *separator = strrchr(name, SEPARATOR);
    return strcmp(separator ? separator + 1 : name, local) == 0;
}

static bool is_link(const char *name)
{
    return strcmp(name, "link") == 0 || strcmp(name, "http://www.w3.org/2005/Atom link") == 0 ||
           strcmp(name, "http://purl.org/atom/ns# link") == 0;
}

static cgw_text attribute(const char **attributes, const char *name)
{
    for (; attributes[0]; attributes += 2)
        if (strcmp(attributes[0], name) == 0)
            return cgw_text_of(attributes[1]);
    return CGW_NO_TEXT;
}

/* The caller frees it. */
static char *base_of(const reading *self, const char **attributes)
{
    cgw_text own = attribute(attributes, XML_BASE);
    char *base = own.at ? cgw_link_resolve(self->base, own) : NULL;
    return base ? base : cgw_strdup(self->base);
}

static void stop(void *context)
{
    XML_StopParser(((reading *)context)->parser, XML_FALSE);
}

static void start_element(void *context, const char *name, const char **attributes)
{
    reading *self = context;
    bool is_root = ++self->depth == 1;
    if (is_root && !(self->is_feed = is(name, "feed") || is(name, "rss") || is(name, "RDF"))) {
        stop(self);
    } else if (is_root || (self->depth == 2 && !self->parent_depth && is(name, "channel"))) {
        char *base = base_of(self, attributes);
        free(self->base);
        self->base = base;
        self->parent_depth = !is_root || is(name, "feed") ? self->depth : 0;
    } else if (self->parent_depth && self->depth == self->parent_depth + 1 && is_link(name) &&
               attribute(attributes, "href").at) {
        CGW_AUTO_FREE char *base = base_of(self, attributes);
        cgw_links_add(self->links, base, attribute(attributes, "rel"), attribute(attributes, "href"));
    }
}

static void end_element(void *context, const char *name)
{
    (void)name;
    reading *self = context;
    if (self->depth-- == self->parent_depth)
        stop(self);
}

static void refuse_entity(void *context, const char *name, int is_parameter, const char *value, int len,
                          const char *base, const char *system_id, const char *public_id,
                          const char *notation)
{
    (void)name, (void)is_parameter, (void)value, (void)len, (void)base, (void)system_id, (void)public_id,
        (void)notation;
    stop(context);
}

/* A default value would be copied into every element. */
static void refuse_attribute(void *context, const char *element, const char *name, const char *type,
                             const char *value, int is_required)
{
    (void)element, (void)name, (void)type, (void)value, (void)is_required;
    stop(context);
}

/* A link is ASCII, so any encoding that keeps that will do. */
static int read_as_latin_1(void *context, const char *name, XML_Encoding *encoding)
{
    (void)context, (void)name;
    *encoding = (XML_Encoding){0};
    for (int byte = 0; byte < (int)CGW_COUNT(encoding->map); byte++)
        encoding->map[byte] = byte;
    return XML_STATUS_OK;
}

/* Feeds are served under every content type, and with a blank line in front, so the root element decides. */
bool cgw_feed_links_read(cgw_links *links, const char *base, cgw_text document)
{
    document = cgw_text_without_bom(document);
    while (document.len && cgw_json_is_space(document.at[0]))
        document = (cgw_text){document.at + 1, document.len - 1};
    reading self = {links, XML_ParserCreateNS(NULL, SEPARATOR), cgw_strdup(base)};
    if (!self.parser)
        abort(); /* out of memory */
    XML_SetUserData(self.parser, &self);
    XML_SetElementHandler(self.parser, start_element, end_element);
    XML_SetEntityDeclHandler(self.parser, refuse_entity);
    XML_SetAttlistDeclHandler(self.parser, refuse_attribute);
    XML_SetUnknownEncodingHandler(self.parser, read_as_latin_1, NULL);
    XML_UseForeignDTD(self.parser, XML_TRUE); /* which is never read, so that a stray &nbsp; is passed over */
    XML_Parse(self.parser, document.at, (int)document.len, XML_TRUE);
    XML_ParserFree(self.parser);
    free(self.base);
    return self.is_feed;
}
