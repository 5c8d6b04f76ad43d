/* parse.c: parses a route's templates, and refuses those that cannot be mapped both ways. */
#include <ctype.h>
#include <stdlib.h>

#include "mapping/escape.h"
#include "mapping/mapping.h"
#include "mapping/selector.h"

/* `text` is one segment, which this may cut short. */
static bool parse_segment(cgw_segment *segment, char *text, cgw_mapping_fault *fault)
{
    size_t len = strlen(text);
    *segment = (cgw_segment){.text = {text, len}, .counterpart = -1};
    if (len == 0)
        return cgw_mapping_fail(fault, "a segment is empty; remove the extra separator");
    if (strcmp(text, "*") == 0 || strcmp(text, "**") == 0) {
        segment->kind = len == 1 ? CGW_SEGMENT_VARIABLE : CGW_SEGMENT_REST;
        return true;
    }
    if (!strpbrk(text, "{}*"))
        return true;
    if (text[0] != '{' || strchr(text, '}') != text + len - 1)
        return cgw_mapping_fail(fault, "\"%.80s\": a {variable} or a wildcard must be a whole segment", text);
    segment->text = (cgw_span){text + 1, len - 2};
    segment->kind = cgw_variable_kind(segment->text);
    if (segment->kind == CGW_SEGMENT_LITERAL)
        return cgw_mapping_fail(
            fault, "%.80s is no variable; write {name}, {user}, {claims.NAME} or {headers.NAME}", text);
    text[len - 1] = '\0';
    return true;
}

static bool parse_template(cgw_template *template, const char *text, char separator, cgw_mapping_fault *fault)
{
    template->storage = strdup(text);
    if (!template->storage)
        return cgw_mapping_fail(fault, "out of memory");
    for (char *start = template->storage, *next; start; start = next) {
        if (template->count == CGW_SEGMENTS_MAX)
            return cgw_mapping_fail(fault, "it has more than %d segments", CGW_SEGMENTS_MAX);
        /* The name of a claim may hold either separator. */
        char *brace = *start == '{' ? strchr(start, '}') : NULL;
        next = strchr(brace ? brace : start, separator);
        if (next)
            *next++ = '\0';
        cgw_segment *segment = &template->at[template->count++];
        if (!parse_segment(segment, start, fault))
            return false;
        template->has[segment->kind] = true;
        if (segment->kind == CGW_SEGMENT_REST && next)
            return cgw_mapping_fail(fault, "** must be the last segment; {name} stands for one segment");
    }
    return true;
}

static bool check_channel_literal(cgw_span literal, cgw_mapping_fault *fault)
{
    if (literal.len > 1 && literal.at[0] == ':')
        return cgw_mapping_fail(fault, "write a variable in braces, as {%.80s}", literal.at + 1);
    for (size_t i = 0; i < literal.len; i++) {
        if (cgw_channel_allows(literal.at[i]))
            continue;
        char spelling[121];
        cgw_writer out = cgw_writer_on(spelling, sizeof spelling - 1);
        cgw_escape_for_channel(&out, literal);
        return cgw_mapping_fail(fault,
                                "a channel's segments hold letters, digits and - _ ! ~ ( ) $ @, with slashes "
                                "between them; \"%.80s\" as one segment is spelled %s",
                                literal.at, spelling);
    }
    return true;
}

static bool parse_channel(cgw_template *channel, const char *text, cgw_mapping_fault *fault)
{
    if (text[0] != '/')
        return cgw_mapping_fail(fault, "a channel starts with a slash, as in /%.80s", text);
    if (strlen(text) > CGW_CHANNEL_MAX)
        return cgw_mapping_fail(fault, "it is longer than %d bytes", CGW_CHANNEL_MAX);
    if (cgw_channel_is_reserved(text))
        return cgw_mapping_fail(fault,
                                "/meta and /service/cometgw belong to the gateway; choose another name");
    if (!parse_template(channel, text + 1, '/', fault))
        return false;
    for (int i = 0; i < channel->count; i++) {
        cgw_span name = channel->at[i].text;
        if (channel->at[i].kind == CGW_SEGMENT_LITERAL) {
            if (!check_channel_literal(name, fault))
                return false;
        } else if (name.at[0] != '*' && cgw_template_find(channel, name) != i) {
            return cgw_mapping_fail(fault, "{%s} appears twice; give each variable its own name", name.at);
        }
    }
    return true;
}

static bool check_address_literal(cgw_span literal, cgw_mapping_fault *fault)
{
    if (cgw_span_is(literal, ">") || cgw_span_is(literal, "#"))
        return cgw_mapping_fail(
            fault, "write ** instead of %s; the dialect supplies the broker's own wildcard", literal.at);
    if (literal.at[0] == ' ' || literal.at[literal.len - 1] == ' ')
        return cgw_mapping_fail(fault, "\"%.80s\" starts or ends with a space; remove it", literal.at);
    for (size_t i = 0; i < literal.len; i++) {
        unsigned char byte = (unsigned char)literal.at[i];
        if (iscntrl(byte))
            return cgw_mapping_fail(fault, "it holds a line break or another control character; remove it");
        if (byte == ',' || byte == '?')
            return cgw_mapping_fail(
                fault, "a broker reads \"%c\" as a list or as options; a route has one plain address", byte);
    }
    return true;
}

static bool parse_address(cgw_template *address, const char *text, cgw_mapping_fault *fault)
{
    static const char *const prefixes[] = {"topic://", "queue://",   "/topic/",     "/queue/",
                                           "/queues/", "/exchange/", "/exchanges/", "/amq/queue/"};
    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++)
        if (cgw_after(text, prefixes[i]))
            return cgw_mapping_fail(fault, "leave out \"%s\"; the dialect supplies the prefix", prefixes[i]);
    if (strlen(text) > CGW_ADDRESS_MAX)
        return cgw_mapping_fail(fault, "it is longer than %d bytes", CGW_ADDRESS_MAX);
    if (!parse_template(address, text, '.', fault))
        return false;
    for (int i = 0; i < address->count; i++) {
        const cgw_segment *segment = &address->at[i];
        if (segment->kind == CGW_SEGMENT_HEADER)
            return cgw_mapping_fail(fault, "{%s} can stand in the channel only", segment->text.at);
        if (segment->kind == CGW_SEGMENT_LITERAL && !check_address_literal(segment->text, fault))
            return false;
    }
    return true;
}

static bool is_chosen(const cgw_segment *segment)
{
    return segment->kind == CGW_SEGMENT_VARIABLE || segment->kind == CGW_SEGMENT_REST;
}

static bool fail_unpaired(const cgw_segment *segment, const char *lacking, cgw_mapping_fault *fault)
{
    bool named = segment->text.at[0] != '*';
    return cgw_mapping_fail(fault,
                            "%s%s%s has no counterpart in the %s; write each variable and wildcard once in "
                            "both, so that names map both ways",
                            named ? "{" : "", segment->text.at, named ? "}" : "", lacking);
}

/* Nameless wildcards pair up in order. */
static bool pair_variables(cgw_mapping *mapping, cgw_mapping_fault *fault)
{
    for (int i = 0; i < mapping->address.count; i++) {
        cgw_segment *segment = &mapping->address.at[i];
        if (!is_chosen(segment))
            continue;
        for (int j = 0; j < mapping->channel.count && segment->counterpart < 0; j++) {
            cgw_segment *other = &mapping->channel.at[j];
            if (is_chosen(other) && other->counterpart < 0 && cgw_span_equals(other->text, segment->text)) {
                segment->counterpart = j;
                other->counterpart = i;
            }
        }
        if (segment->counterpart < 0)
            return fail_unpaired(segment, "channel", fault);
    }
    return true;
}

static bool check_all_used(const cgw_mapping *mapping, cgw_mapping_fault *fault)
{
    for (int i = 0; i < mapping->channel.count; i++) {
        const cgw_segment *segment = &mapping->channel.at[i];
        if (is_chosen(segment) && segment->counterpart < 0 && !cgw_selector_names(mapping, segment->text))
            return fail_unpaired(segment, "address", fault);
    }
    return true;
}

static bool parse_mapping(cgw_mapping *mapping, cgw_templates templates, cgw_mapping_fault *fault)
{
    if (!parse_channel(&mapping->channel, templates.channel, fault))
        return false;
    if (!templates.address)
        return !mapping->channel.has[CGW_SEGMENT_HEADER] ||
               cgw_mapping_fail(fault, "{headers.NAME} comes from a broker's message; add a topic");
    fault->place = CGW_IN_SELECTOR;
    if (templates.selector && !cgw_selector_parse(mapping, templates.selector, fault))
        return false;
    fault->place = CGW_IN_ADDRESS;
    return parse_address(&mapping->address, templates.address, fault) && pair_variables(mapping, fault) &&
           check_all_used(mapping, fault);
}

cgw_mapping *cgw_mapping_new(cgw_templates templates, cgw_mapping_fault *fault)
{
    *fault = (cgw_mapping_fault){CGW_IN_CHANNEL, "out of memory"};
    cgw_mapping *mapping = calloc(1, sizeof *mapping);
    if (mapping && parse_mapping(mapping, templates, fault))
        return mapping;
    cgw_mapping_free(mapping);
    return NULL;
}

void cgw_mapping_free(cgw_mapping *mapping)
{
    if (!mapping)
        return;
    free(mapping->channel.storage);
    free(mapping->address.storage);
    free(mapping->selector);
    free(mapping);
}
