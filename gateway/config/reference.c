#include "config/reference.h"

#include <jansson.h>

#include "base/alloc.h"
#include "config/keys.h"
#include "config/types.h"

#define TABLE_HEAD "| Key | Value | Default | Meaning |\n|---|---|---|---|\n"

static void write_value(cgw_buf *out, const cgw_key *key)
{
    if (key->section)
        cgw_buf_puts(out, key->flags & CGW_KEY_SWITCH ? "`true`, or the keys below" : "the keys below");
    else
        cgw_buf_puts(out, key->type->noun);
    for (size_t i = 0; key->choices && key->choices[i]; i++)
        cgw_buf_printf(out, "%s`%s`", i ? ", " : "", key->choices[i]);
    if (key->least)
        cgw_buf_printf(out, ", %s to %s", key->least, key->most);
    if (key->flags & CGW_KEY_LIST)
        cgw_buf_printf(out, ", or a list%s%s", key->most ? " of up to " : "", key->most ? key->most : "");
}

static const char *kinds_of_route(unsigned flags)
{
    if (flags & CGW_KEY_NOT_TOPIC)
        return " Queue routes only.";
    if (flags & CGW_KEY_NOT_QUEUE)
        return flags & CGW_KEY_NOT_LOCAL ? " Topic routes only." : " Not on queue routes.";
    return flags & CGW_KEY_NOT_LOCAL ? " Not on local routes." : "";
}

static void write_row(cgw_buf *out, const char *prefix, const cgw_key *key)
{
    cgw_buf_printf(out, "| `%s%s`", prefix, key->name);
    if (key->flags & CGW_KEY_FILE)
        cgw_buf_printf(out, ", `%s%s_file`", prefix, key->name);
    cgw_buf_puts(out, " | ");
    write_value(out, key);
    if (key->fallback)
        cgw_buf_printf(out, " | `%s` | ", key->fallback);
    else
        cgw_buf_puts(out, key->flags & CGW_KEY_REQUIRED ? " | required | " : " | | ");
    cgw_buf_printf(out, "%s%s%s |\n", key->help, kinds_of_route(key->flags),
                   key->flags & CGW_KEY_RESTART ? " Needs a restart." : "");
}

/* A section inside a section shares its table, under dotted names. */
static void write_rows(cgw_buf *out, const char *prefix, const cgw_section *section)
{
    for (const cgw_key *key = section->keys; key->name; key++) {
        if (key->section && section == &cgw_root_section)
            continue;
        write_row(out, prefix, key);
        if (!key->section)
            continue;
        CGW_AUTO_FREE char *inner = cgw_format("%s%s.", prefix, key->name);
        write_rows(out, inner, key->section);
    }
}

void cgw_reference_write(cgw_buf *out)
{
    cgw_buf_puts(out, "### Top level\n\n" TABLE_HEAD);
    write_rows(out, "", &cgw_root_section);
    for (const cgw_key *key = cgw_root_section.keys; key->name; key++) {
        if (!key->section)
            continue;
        cgw_buf_printf(out, "\n### `%s`\n\n%s", key->name, key->help);
        if (key->most)
            cgw_buf_printf(out, " There may be up to %s.", key->most);
        cgw_buf_puts(out, "\n\n" TABLE_HEAD);
        write_rows(out, "", key->section);
    }
}

static json_t *describe_section(const cgw_section *section);

static json_t *describe_scalar(const cgw_key *key)
{
    if (!key->choices)
        return key->type->schema ? json_loads(key->type->schema, 0, NULL)
                                 : json_pack("{s:s}", "type", "string");
    json_t *words = json_array();
    for (size_t i = 0; key->choices[i]; i++)
        json_array_append_new(words, json_string(key->choices[i]));
    return json_pack("{s:[{s:o},{s:s,s:s}]}", "anyOf", "enum", words, "type", "string", "pattern", "\\$\\{");
}

static json_t *describe_value(const cgw_key *key)
{
    json_t *one = key->section ? describe_section(key->section) : describe_scalar(key);
    if (key->flags & CGW_KEY_NAMED)
        return json_pack("{s:[s,s],s:o}", "type", "object", "null", "additionalProperties", one);
    if (key->flags & CGW_KEY_SWITCH)
        return json_pack("{s:[o,o]}", "anyOf", one, json_loads(cgw_type_flag.schema, 0, NULL));
    if (!(key->flags & CGW_KEY_LIST))
        return one;
    json_t *list = json_pack("{s:[s,s],s:o}", "type", "array", "null", "items", one);
    return key->section && !(key->flags & CGW_KEY_OFTEN_ONE) ? list
                                                             : json_pack("{s:[O,o]}", "anyOf", one, list);
}

static void describe_key(json_t *properties, const cgw_key *key)
{
    json_t *schema = json_pack("{s:s}", "description", key->help);
    json_object_update_new(schema, describe_value(key));
    if (key->fallback) {
        json_t *typed = json_loads(key->fallback, JSON_DECODE_ANY, NULL);
        json_object_set_new(schema, "default", typed ? typed : json_string(key->fallback));
    }
    json_object_set_new(properties, key->name, schema);
    if (!(key->flags & CGW_KEY_FILE))
        return;
    CGW_AUTO_FREE char *file_form = cgw_format("%s_file", key->name);
    json_object_set_new(
        properties, file_form,
        json_pack("{s:s++,s:s}", "description", "A file that holds `", key->name, "`.", "type", "string"));
}

static json_t *describe_section(const cgw_section *section)
{
    json_t *properties = json_object();
    json_auto_t *required = json_array();
    for (const cgw_key *key = section->keys; key->name; key++) {
        describe_key(properties, key);
        if ((key->flags & CGW_KEY_REQUIRED) && !(key->flags & CGW_KEY_FILE))
            json_array_append_new(required, json_string(key->name));
    }
    bool may_be_empty = json_array_size(required) == 0;
    json_t *schema = json_pack("{s:o,s:b,s:o}", "type",
                               may_be_empty ? json_pack("[s,s]", "object", "null") : json_string("object"),
                               "additionalProperties", false, "properties", properties);
    if (!may_be_empty)
        json_object_set(schema, "required", required);
    return schema;
}

void cgw_schema_write(cgw_buf *out)
{
    json_auto_t *schema = json_pack("{s:s,s:s}", "$schema", "http://json-schema.org/draft-07/schema#",
                                    "title", "cometgw configuration");
    json_object_update_new(schema, describe_section(&cgw_root_section));
    CGW_AUTO_FREE char *text = json_dumps(schema, JSON_INDENT(2));
    cgw_buf_printf(out, "%s\n", text);
}
