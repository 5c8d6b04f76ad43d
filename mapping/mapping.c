/* mapping.c: from a channel to a broker address and back. */
#include "mapping/mapping.h"

#include "mapping/escape.h"
#include "mapping/selector.h"
#include "mapping/template.h"

/* What stands at each segment of a template. At a `**` that is all the rest, separators included. */
typedef struct {
    cgw_span at[CGW_SEGMENTS_MAX];
} captures;

static bool capture(const cgw_template *template, const char *name, char separator, captures *out)
{
    for (int i = 0; i < template->count; i++) {
        const cgw_segment *segment = &template->at[i];
        if (!name)
            return false;
        out->at[i] = cgw_span_shift(&name, segment->kind == CGW_SEGMENT_REST ? '\0' : separator);
        if (!out->at[i].len ||
            (segment->kind == CGW_SEGMENT_LITERAL && !cgw_span_equals(segment->text, out->at[i])))
            return false;
    }
    return !name;
}

static bool capture_channel(const cgw_mapping *mapping, const char *channel, captures *out)
{
    return capture(&mapping->channel, channel + 1, '/', out);
}

/* Takes one segment of a capture. False when none is left. */
static bool shift_segment(cgw_span *rest, char separator, cgw_span *segment)
{
    if (!rest->at)
        return false;
    const char *end = memchr(rest->at, separator, rest->len);
    *segment = (cgw_span){rest->at, end ? (size_t)(end - rest->at) : rest->len};
    *rest = end ? (cgw_span){end + 1, rest->len - segment->len - 1} : (cgw_span){NULL, 0};
    return true;
}

static bool is_canonical(cgw_span segments)
{
    char bytes[1];
    cgw_writer nowhere = cgw_writer_on(bytes, 0);
    return cgw_unescape(&nowhere, segments);
}

/* NULL for a value that is missing or empty. */
static const char *find_value(cgw_values *values, const char *variable)
{
    const char *value = values ? values->find(values, variable) : NULL;
    return value && *value ? value : NULL;
}

static bool spells(cgw_span segment, const char *value)
{
    char spelling[CGW_CHANNEL_MAX + 1];
    cgw_writer out = cgw_writer_on(spelling, CGW_CHANNEL_MAX);
    cgw_escape_for_channel(&out, cgw_span_of(value));
    return !out.overflowed && cgw_span_equals(segment, cgw_writer_span(&out));
}

/* Whether `address` is one of a broker's own, and a variable of the template led there. */
static bool is_reserved(const cgw_template *template, const char *address)
{
    static const struct {
        const char *root;
        int segments;
    } roots[] = {{"ActiveMQ.Advisory", 2},   {"ActiveMQ.Statistics", 2},
                 {"ActiveMQ.Scheduler", 2},  {"ActiveMQ.Agent", 2},
                 {"activemq.management", 2}, {"activemq.notifications", 2},
                 {"$.artemis", 2},           {"$sys", 1},
                 {"$management", 1},         {"amq", 1}};
    int spelled_out = 0;
    while (spelled_out < template->count && template->at[spelled_out].kind == CGW_SEGMENT_LITERAL)
        spelled_out++;
    for (size_t i = 0; i < sizeof roots / sizeof *roots; i++) {
        size_t len = strlen(roots[i].root);
        if (spelled_out < roots[i].segments && strncasecmp(address, roots[i].root, len) == 0 &&
            (address[len] == '.' || address[len] == '\0'))
            return true;
    }
    return false;
}

bool cgw_mapping_matches(const cgw_mapping *mapping, const char *channel)
{
    captures found;
    return capture_channel(mapping, channel, &found) && !cgw_channel_is_reserved(channel);
}

bool cgw_mapping_overlaps(const cgw_mapping *mapping, const char *pattern)
{
    const cgw_segment *first = &mapping->channel.at[0];
    if (cgw_channel_is_service(pattern) || cgw_channel_is_meta(pattern) ||
        (first->kind == CGW_SEGMENT_LITERAL && cgw_span_is(first->text, "service")))
        return false; /* no pattern reaches these */
    const char *rest = pattern + 1;
    for (int i = 0; i < mapping->channel.count && rest; i++) {
        const cgw_segment *segment = &mapping->channel.at[i];
        cgw_span given = cgw_span_shift(&rest, segment->kind == CGW_SEGMENT_REST ? '\0' : '/');
        if (given.at[0] == '*')
            return given.len == 2 || i == mapping->channel.count - 1;
        if (segment->kind == CGW_SEGMENT_LITERAL ? !cgw_span_equals(segment->text, given)
                                                 : mapping->address.count && !is_canonical(given))
            return false;
        if (segment->kind == CGW_SEGMENT_REST)
            return true;
    }
    return false;
}

bool cgw_mapping_uses_identity(const cgw_mapping *mapping)
{
    return mapping->channel.has[CGW_SEGMENT_IDENTITY] || mapping->address.has[CGW_SEGMENT_IDENTITY] ||
           mapping->selects_by_identity;
}

bool cgw_mapping_selects_by_channel(const cgw_mapping *mapping)
{
    return mapping->selects_by_channel;
}

bool cgw_mapping_has_variable(const cgw_mapping *mapping, const char *variable)
{
    return variable[0] != '*' && cgw_template_find(&mapping->channel, cgw_span_of(variable)) >= 0;
}

const char *cgw_mapping_header(const cgw_mapping *mapping, size_t nth)
{
    for (int i = 0; i < mapping->channel.count; i++)
        if (mapping->channel.at[i].kind == CGW_SEGMENT_HEADER && nth-- == 0)
            return mapping->channel.at[i].text.at + strlen("headers.");
    return NULL;
}

/* One channel on its way to a target. */
typedef struct {
    const cgw_mapping *mapping;
    cgw_values *identity;
    bool goes_to_broker;
    captures channel;
} expansion;

static cgw_map_result check_channel(expansion *job, const char *channel)
{
    if (!capture_channel(job->mapping, channel, &job->channel))
        return CGW_MAP_BAD_SEGMENT;
    for (int i = 0; i < job->mapping->channel.count; i++) {
        const cgw_segment *segment = &job->mapping->channel.at[i];
        if (segment->kind == CGW_SEGMENT_IDENTITY) {
            const char *own = find_value(job->identity, segment->text.at);
            if (!own)
                return CGW_MAP_NO_IDENTITY;
            if (!spells(job->channel.at[i], own))
                return CGW_MAP_NOT_OWN;
        } else if (segment->kind != CGW_SEGMENT_LITERAL && job->mapping->address.count &&
                   !is_canonical(job->channel.at[i])) {
            return CGW_MAP_BAD_SEGMENT;
        }
    }
    return CGW_MAPPED;
}

/* Writes what the client chose, one segment or several, as segments of an address. */
static cgw_map_result write_chosen(const expansion *job, cgw_span chosen, cgw_writer *out)
{
    for (cgw_span segment; shift_segment(&chosen, '/', &segment);) {
        size_t start = out->len;
        cgw_unescape(out, segment);
        if (out->overflowed)
            return CGW_MAP_TOO_LONG;
        cgw_span bytes = {out->at + start, out->len - start};
        bool can_be_delivered = strcspn(bytes.at, ".") == bytes.len;
        if (!(job->goes_to_broker ? cgw_is_plain_segment(bytes) : can_be_delivered))
            return CGW_MAP_BAD_SEGMENT;
        if (chosen.at)
            cgw_writer_putc(out, '.');
    }
    return CGW_MAPPED;
}

static cgw_map_result write_address(const expansion *job, cgw_writer out)
{
    const cgw_template *address = &job->mapping->address;
    for (int i = 0; i < address->count; i++) {
        const cgw_segment *segment = &address->at[i];
        if (i > 0)
            cgw_writer_putc(&out, '.');
        if (segment->kind == CGW_SEGMENT_LITERAL) {
            cgw_writer_add(&out, segment->text);
        } else if (segment->kind == CGW_SEGMENT_IDENTITY) {
            const char *value = find_value(job->identity, segment->text.at);
            if (!value)
                return CGW_MAP_NO_IDENTITY;
            cgw_escape_for_address(&out, cgw_span_of(value));
        } else {
            cgw_map_result result = write_chosen(job, job->channel.at[segment->counterpart], &out);
            if (result != CGW_MAPPED)
                return result;
        }
    }
    if (out.overflowed)
        return CGW_MAP_TOO_LONG;
    return is_reserved(address, out.at) ? CGW_MAP_RESERVED : CGW_MAPPED;
}

static cgw_map_result write_selector_variable(const expansion *job, cgw_span name, cgw_writer *out)
{
    char space[CGW_CHANNEL_MAX + 1];
    cgw_writer scratch = cgw_writer_on(space, CGW_CHANNEL_MAX);
    if (cgw_variable_kind(name) == CGW_SEGMENT_IDENTITY) {
        cgw_writer_add(&scratch, name);
        const char *value = find_value(job->identity, scratch.at);
        if (!value)
            return CGW_MAP_NO_IDENTITY;
        cgw_selector_quote(out, cgw_span_of(value));
        return CGW_MAPPED;
    }
    cgw_span chosen = job->channel.at[cgw_template_find(&job->mapping->channel, name)];
    cgw_map_result result = write_chosen(job, chosen, &scratch);
    cgw_selector_quote(out, cgw_writer_span(&scratch));
    return result;
}

static cgw_map_result write_selector(const expansion *job, cgw_writer out)
{
    cgw_map_result result = CGW_MAPPED;
    cgw_selector_piece piece;
    const char *rest = job->mapping->selector;
    while (rest && result == CGW_MAPPED && cgw_selector_shift(&rest, &piece)) {
        if (piece.name.at)
            result = write_selector_variable(job, piece.name, &out);
        else
            cgw_writer_add(&out, piece.text);
    }
    return result == CGW_MAPPED && out.overflowed ? CGW_MAP_TOO_LONG : result;
}

cgw_map_result cgw_mapping_to_target(const cgw_mapping *mapping, const char *channel, cgw_values *identity,
                                     cgw_target *out)
{
    expansion job = {.mapping = mapping, .identity = identity, .goes_to_broker = true};
    cgw_map_result result = check_channel(&job, channel);
    if (result == CGW_MAPPED)
        result = write_address(&job, cgw_writer_on(out->address, CGW_ADDRESS_MAX));
    if (result == CGW_MAPPED)
        result = write_selector(&job, cgw_writer_on(out->selector, CGW_SELECTOR_MAX));
    if (result != CGW_MAPPED)
        out->address[0] = out->selector[0] = '\0';
    return result;
}

cgw_map_result cgw_mapping_standing_address(const cgw_mapping *mapping, const char *channel,
                                            char out[CGW_STANDING_ADDRESS_MAX + 1])
{
    expansion job = {.mapping = mapping};
    cgw_map_result result = check_channel(&job, channel);
    return result == CGW_MAPPED ? write_address(&job, cgw_writer_on(out, CGW_STANDING_ADDRESS_MAX)) : result;
}

cgw_map_result cgw_mapping_check_standing(const cgw_mapping *mapping, const char *channel)
{
    char address[CGW_STANDING_ADDRESS_MAX + 1];
    return cgw_mapping_standing_address(mapping, channel, address);
}

void cgw_mapping_standing_target(const cgw_mapping *mapping, cgw_target *out)
{
    cgw_writer address = cgw_writer_on(out->address, CGW_ADDRESS_MAX);
    for (int i = 0; i < mapping->address.count; i++) {
        const cgw_segment *segment = &mapping->address.at[i];
        bool as_written = segment->kind == CGW_SEGMENT_LITERAL || segment->kind == CGW_SEGMENT_REST;
        if (i > 0)
            cgw_writer_putc(&address, '.');
        cgw_writer_add(&address, as_written ? segment->text : cgw_span_of("*"));
    }
    cgw_writer selector = cgw_writer_on(out->selector, CGW_SELECTOR_MAX);
    if (mapping->selector)
        cgw_writer_add(&selector, cgw_span_of(mapping->selector));
}

/* `address` is NULL for a message that names no topic. */
static bool write_channel_segment(const cgw_segment *segment, const captures *address, cgw_values *headers,
                                  cgw_writer *out)
{
    if (segment->kind == CGW_SEGMENT_LITERAL) {
        cgw_writer_add(out, segment->text);
        return true;
    }
    if (segment->kind == CGW_SEGMENT_HEADER) {
        const char *value = find_value(headers, segment->text.at);
        if (value)
            cgw_escape_for_channel(out, cgw_span_of(value));
        return value != NULL;
    }
    if (!address || segment->counterpart < 0)
        return false;
    for (cgw_span rest = address->at[segment->counterpart], bytes; shift_segment(&rest, '.', &bytes);) {
        if (!bytes.len)
            return false;
        cgw_escape_for_channel(out, bytes);
        if (rest.at)
            cgw_writer_putc(out, '/');
    }
    return true;
}

bool cgw_mapping_to_channel(const cgw_mapping *mapping, const char *address, cgw_values *headers,
                            char out[CGW_CHANNEL_MAX + 1])
{
    captures found;
    cgw_writer channel = cgw_writer_on(out, CGW_CHANNEL_MAX);
    if (address &&
        (!capture(&mapping->address, address, '.', &found) || is_reserved(&mapping->address, address)))
        return false;
    for (int i = 0; i < mapping->channel.count; i++) {
        cgw_writer_putc(&channel, '/');
        if (!write_channel_segment(&mapping->channel.at[i], address ? &found : NULL, headers, &channel))
            return false;
    }
    return !channel.overflowed && !cgw_channel_is_reserved(out);
}

bool cgw_mapping_headers_agree(const cgw_mapping *mapping, const char *channel, cgw_values *headers)
{
    captures found;
    if (!capture_channel(mapping, channel, &found))
        return false;
    for (int i = 0; i < mapping->channel.count; i++) {
        const cgw_segment *segment = &mapping->channel.at[i];
        if (segment->kind != CGW_SEGMENT_HEADER)
            continue;
        const char *value = find_value(headers, segment->text.at);
        if (!value || !spells(found.at[i], value))
            return false;
    }
    return true;
}

bool cgw_mapping_variable(const cgw_mapping *mapping, const char *channel, const char *variable,
                          char out[CGW_CHANNEL_MAX + 1])
{
    captures found;
    cgw_writer value = cgw_writer_on(out, CGW_CHANNEL_MAX);
    if (!cgw_mapping_has_variable(mapping, variable) || !capture_channel(mapping, channel, &found))
        return false;
    cgw_span segment = found.at[cgw_template_find(&mapping->channel, cgw_span_of(variable))];
    return cgw_unescape(&value, segment) && strlen(out) == value.len;
}

/* The segment of `template` that takes the one at `place` in a name, or NULL. */
static const cgw_segment *segment_for(const cgw_template *template, int place)
{
    if (place < template->count)
        return &template->at[place];
    return template->has[CGW_SEGMENT_REST] ? &template->at[template->count - 1] : NULL;
}

bool cgw_mapping_common_address(const cgw_mapping *a, const cgw_mapping *b, char out[CGW_ADDRESS_MAX + 1])
{
    cgw_writer address = cgw_writer_on(out, CGW_ADDRESS_MAX);
    for (int i = 0; i < a->address.count || i < b->address.count; i++) {
        const cgw_segment *one = segment_for(&a->address, i), *other = segment_for(&b->address, i);
        if (!one || !other)
            return false;
        const cgw_segment *narrower = one->kind == CGW_SEGMENT_LITERAL ? one : other;
        if (other->kind == CGW_SEGMENT_LITERAL && !cgw_span_equals(narrower->text, other->text))
            return false;
        if (i > 0)
            cgw_writer_putc(&address, '.');
        cgw_writer_add(&address, narrower->kind == CGW_SEGMENT_LITERAL ? narrower->text : cgw_span_of("ANY"));
    }
    return address.len && !address.overflowed;
}
