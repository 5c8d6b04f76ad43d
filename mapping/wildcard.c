#include "mapping/wildcard.h"

#include "mapping/escape.h"
#include "mapping/template.h"

static bool is_wildcard(cgw_span segment)
{
    return cgw_span_is(segment, "*") || cgw_span_is(segment, "#");
}

bool cgw_wildcard_is_in(const char *filter)
{
    while (filter)
        if (is_wildcard(cgw_span_shift(&filter, '.')))
            return true;
    return false;
}

/* After a mismatch the last `#` takes one more segment. No earlier one ever needs to. */
bool cgw_wildcard_matches(const char *filter, const char *address)
{
    const char *filter_again = NULL, *address_again = NULL;
    while (filter || address) {
        cgw_span wanted = filter ? cgw_span_shift(&filter, '.') : (cgw_span){NULL, 0};
        if (wanted.at && cgw_span_is(wanted, "#")) {
            filter_again = filter;
            address_again = address;
            continue;
        }
        cgw_span given = address ? cgw_span_shift(&address, '.') : (cgw_span){NULL, 0};
        if (wanted.at && given.at && (cgw_span_is(wanted, "*") || cgw_span_equals(wanted, given)))
            continue;
        if (!address_again)
            return false;
        cgw_span_shift(&address_again, '.');
        filter = filter_again;
        address = address_again;
    }
    return true;
}

/* Finds where the filter stands at each segment of the template. From a `#` on, it stays there. */
static bool align(const cgw_template *address, const char *filter, const char *places[CGW_SEGMENTS_MAX])
{
    bool is_open = false;
    for (int i = 0; i < address->count; i++) {
        const cgw_segment *segment = &address->at[i];
        if (!filter)
            return false;
        places[i] = filter;
        cgw_span given = cgw_span_shift(&filter, '.');
        is_open = cgw_span_is(given, "#");
        if (is_open)
            filter = places[i];
        if (segment->kind == CGW_SEGMENT_LITERAL && !is_wildcard(given) &&
            !cgw_span_equals(segment->text, given))
            return false;
    }
    return address->count && (!filter || is_open || address->has[CGW_SEGMENT_REST]);
}

/* Each writes a segment of the channel. If that must be a wildcard, the name ends there, and it returns
 * false. */
static bool write_wildcard(cgw_writer *out, bool is_one_segment)
{
    cgw_writer_add(out, cgw_span_of(is_one_segment ? "*" : "**"));
    return false;
}

static bool write_chosen(cgw_writer *out, const cgw_segment *segment, const char *place, bool is_last)
{
    bool is_rest = segment->kind == CGW_SEGMENT_REST;
    for (;; cgw_writer_putc(out, '/')) {
        cgw_span given = cgw_span_shift(&place, '.');
        if (is_wildcard(given))
            return write_wildcard(out, is_rest ? !place && cgw_span_is(given, "*") : is_last);
        cgw_escape_for_channel(out, given);
        if (!is_rest || !place)
            return true;
    }
}

static bool write_value(cgw_writer *out, const cgw_segment *segment, cgw_values *values, bool is_last)
{
    bool has_value = values && segment->kind != CGW_SEGMENT_VARIABLE;
    const char *value = has_value ? values->find(values, segment->text.at) : NULL;
    if (!value || !*value)
        return write_wildcard(out, is_last);
    cgw_escape_for_channel(out, cgw_span_of(value));
    return true;
}

bool cgw_wildcard_to_name(const cgw_mapping *mapping, const char *filter, cgw_values *values,
                          char out[CGW_CHANNEL_MAX + 1])
{
    const char *places[CGW_SEGMENTS_MAX];
    if (!align(&mapping->address, filter, places))
        return false;
    cgw_writer name = cgw_writer_on(out, CGW_CHANNEL_MAX);
    bool goes_on = true;
    for (int i = 0; goes_on && i < mapping->channel.count; i++) {
        const cgw_segment *segment = &mapping->channel.at[i];
        bool is_last = i == mapping->channel.count - 1;
        bool is_chosen = segment->kind == CGW_SEGMENT_VARIABLE || segment->kind == CGW_SEGMENT_REST;
        cgw_writer_putc(&name, '/');
        if (segment->kind == CGW_SEGMENT_LITERAL)
            cgw_writer_add(&name, segment->text);
        else if (is_chosen && segment->counterpart >= 0)
            goes_on = write_chosen(&name, segment, places[segment->counterpart], is_last);
        else
            goes_on = write_value(&name, segment, values, is_last);
    }
    return !name.overflowed && cgw_channel_classify(out, name.len) != CGW_NAME_INVALID &&
           !cgw_channel_is_reserved(out);
}
