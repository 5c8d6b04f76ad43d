/* Channels, escapes and templates. An input has six lines: the templates of the channel, the address and
 * the selector; then a name from a client, an address from a broker, and a value for every variable. */
#include <assert.h>

#include "base/alloc.h"
#include "base/text.h"
#include "fuzz.h"
#include "mapping/table.h"

typedef struct {
    cgw_values values;
    const char *text;
} one_value;

static const char *find_one_value(cgw_values *values, const char *variable)
{
    (void)variable;
    return CGW_OWNER(values, one_value, values)->text;
}

static size_t count_of(const char *text, char byte)
{
    size_t count = 0;
    for (; *text; text++)
        count += *text == byte;
    return count;
}

static void check_target(const cgw_mapping *mapping, const char *channel, const cgw_target *target)
{
    cgw_target standing;
    cgw_mapping_standing_target(mapping, &standing);
    assert(!strchr(target->address, '*'));
    for (const char *special = ",?:>#/% \n"; *special; special++)
        assert(count_of(target->address, *special) == count_of(standing.address, *special));
    if (!strstr(standing.address, "**"))
        assert(count_of(target->address, '.') == count_of(standing.address, '.'));
    assert(count_of(target->selector, '\'') % 2 == count_of(standing.selector, '\'') % 2);

    if (!target->address[0] || cgw_mapping_uses_identity(mapping) || cgw_mapping_header(mapping, 0) ||
        cgw_mapping_selects_by_channel(mapping))
        return;
    char back[CGW_CHANNEL_MAX + 1];
    assert(cgw_mapping_to_channel(mapping, target->address, NULL, back) && strcmp(back, channel) == 0);
    assert(cgw_mapping_check_standing(mapping, channel) == CGW_MAPPED);
}

static void from_client(const cgw_mapping *mapping, const char *name, cgw_values *identity)
{
    cgw_name_kind kind = cgw_channel_classify(name, strlen(name));
    if (kind == CGW_NAME_PATTERN && cgw_mapping_overlaps(mapping, name))
        assert(!cgw_channel_is_service(name));
    if (kind != CGW_NAME_CHANNEL)
        return;
    cgw_route_table *table = cgw_route_table_new();
    assert(cgw_route_table_add(table, mapping, 0) && cgw_route_table_shadow(table, mapping) == 0);
    bool matches = cgw_mapping_matches(mapping, name);
    assert(matches == (cgw_route_table_find(table, name) == 0));
    cgw_route_table_free(table);
    cgw_target target;
    if (matches && cgw_mapping_to_target(mapping, name, identity, &target) == CGW_MAPPED)
        check_target(mapping, name, &target);
}

static void from_broker(const cgw_mapping *mapping, const char *address, cgw_values *headers)
{
    char channel[CGW_CHANNEL_MAX + 1];
    if (!cgw_mapping_to_channel(mapping, address, headers, channel))
        return;
    assert(cgw_channel_classify(channel, strlen(channel)) == CGW_NAME_CHANNEL);
    assert(cgw_mapping_matches(mapping, channel) && cgw_mapping_headers_agree(mapping, channel, headers));
    cgw_target target;
    if (address && !cgw_mapping_uses_identity(mapping) &&
        cgw_mapping_to_target(mapping, channel, NULL, &target) == CGW_MAPPED)
        assert(strcmp(target.address, address) == 0);
}

/* NULL for a line that is empty or missing. */
static const char *shift_line(char **rest)
{
    const char *line = strsep(rest, "\n");
    return line && *line ? line : NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    cgw_channel_classify((const char *)data, size);
    char *text = cgw_text_dup((cgw_text){(const char *)data, size}), *rest = text;
    const char *lines[6];
    for (size_t i = 0; i < CGW_COUNT(lines); i++)
        lines[i] = shift_line(&rest);
    cgw_mapping_fault fault;
    cgw_mapping *mapping =
        lines[0] ? cgw_mapping_new((cgw_templates){lines[0], lines[1], lines[2]}, &fault) : NULL;
    one_value value = {{find_one_value}, lines[5]};
    if (mapping && lines[3])
        from_client(mapping, lines[3], &value.values);
    if (mapping)
        from_broker(mapping, lines[4], &value.values);
    cgw_mapping_free(mapping);
    free(text);
    return 0;
}
