#include "websub/page_links.h"

#include <ctype.h>
#include <gumbo.h>
#include <sys/param.h>

#include "base/alloc.h"

static bool is_tag_of_head(const char *name)
{
    static const char *const names[] = {"html",  "head",   "base",  "link",    "meta",
                                        "title", "script", "style", "noscript"};
    size_t len = strcspn(name, " \t\n\f\r/>");
    for (size_t i = 0; i < CGW_COUNT(names); i++)
        if (len == strlen(names[i]) && strncasecmp(name, names[i], len) == 0)
            return true;
    return false;
}

/* Any other start tag ends the head, and as text it still does. So Gumbo never builds a body's tree, whose
 * rules are costly, and which it frees by recursion. Within a script or a value, the change does no harm. */
static void turn_body_into_text(char *page, size_t len)
{
    for (size_t i = 0; i < len; i++)
        if (page[i] == '<' && isalpha((unsigned char)page[i + 1]) && !is_tag_of_head(page + i + 1))
            page[i] = '_';
}

static cgw_text attribute(const GumboElement *element, const char *name)
{
    const GumboAttribute *found = gumbo_get_attribute(&element->attributes, name);
    return cgw_text_of(found ? found->value : NULL);
}

/* The next child with this tag from `*at` on, or NULL. */
static const GumboElement *next_child(const GumboElement *parent, GumboTag tag, unsigned *at)
{
    while (parent && *at < parent->children.length) {
        const GumboNode *child = parent->children.data[(*at)++];
        if (child->type == GUMBO_NODE_ELEMENT && child->v.element.tag == tag)
            return &child->v.element;
    }
    return NULL;
}

void cgw_page_links_read(cgw_links *links, const char *base, cgw_text document)
{
    document = cgw_text_without_bom(document);
    document.len = MIN(document.len, CGW_PAGE_BYTES);
    CGW_AUTO_FREE char *page = cgw_text_dup(document);
    turn_body_into_text(page, document.len);
    GumboOptions options = kGumboDefaultOptions;
    options.max_errors = 0;
    GumboOutput *parsed = gumbo_parse_with_options(&options, page, document.len);

    const GumboElement *head = next_child(&parsed->root->v.element, GUMBO_TAG_HEAD, &(unsigned){0});
    const GumboElement *element = next_child(head, GUMBO_TAG_BASE, &(unsigned){0});
    CGW_AUTO_FREE char *own_base = element ? cgw_link_resolve(base, attribute(element, "href")) : NULL;
    for (unsigned at = 0; (element = next_child(head, GUMBO_TAG_LINK, &at));)
        if (attribute(element, "href").at)
            cgw_links_add(links, own_base ? own_base : base, attribute(element, "rel"),
                          attribute(element, "href"));
    gumbo_destroy_output(&options, parsed);
}
