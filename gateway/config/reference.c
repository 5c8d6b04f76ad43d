#include "config/reference.h"

#include "base/alloc.h"
#include "config/keys.h"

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

static void write_table(cgw_buf *out, const cgw_section *section)
{
    cgw_buf_puts(out, "| Key | Value | Default | Meaning |\n|---|---|---|---|\n");
    write_rows(out, "", section);
}

void cgw_reference_write(cgw_buf *out)
{
    cgw_buf_puts(out, "### Top level\n\n");
    write_table(out, &cgw_root_section);
    for (const cgw_key *key = cgw_root_section.keys; key->name; key++) {
        if (!key->section)
            continue;
        cgw_buf_printf(out, "\n### `%s`\n\n%s", key->name, key->help);
        if (key->most)
            cgw_buf_printf(out, " There may be up to %s.", key->most);
        cgw_buf_puts(out, "\n\n");
        write_table(out, key->section);
    }
}
