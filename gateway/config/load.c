#include "config/load.h"

#include "base/alloc.h"
#include "config/file.h"
#include "config/keys.h"
#include "config/override.h"
#include "config/section.h"
#include "mapping/table.h"

static cgw_overrides keep_overrides(cgw_reader *reader, cgw_overrides given)
{
    cgw_override *kept = cgw_pool_alloc(&reader->config->pool, given.count * sizeof *kept);
    for (size_t i = 0; i < given.count; i++)
        kept[i] = (cgw_override){cgw_reader_keep(reader, given.at[i].origin),
                                 cgw_reader_keep(reader, given.at[i].key),
                                 cgw_reader_keep(reader, given.at[i].value)};
    return (cgw_overrides){kept, given.count};
}

/* What a configuration is made from. */
typedef struct {
    const char *file; /* may be NULL */
    cgw_text text;    /* if absent, it is read from the file */
    cgw_overrides overrides;
    const char *only_key; /* dotted; if given, the rest of the document is passed over */
} inputs;

static bool fill(cgw_reader *reader, inputs from)
{
    static const cgw_key root_key = {.name = "the file", .section = &cgw_root_section};
    cgw_config *config = reader->config;
    const cgw_node *root = NULL;
    if (from.file) {
        CGW_AUTO_BUF(contents);
        if (!from.text.at && !cgw_file_read(from.file, &contents, reader->err))
            return false;
        config->file = cgw_reader_path(reader, from.file, NULL);
        cgw_reader_add_source(reader, config->file);
        root = cgw_document_parse(&reader->scratch, from.file,
                                  from.text.at ? from.text : cgw_buf_text(&contents), reader->err);
        if (!root)
            return false;
        if (from.only_key)
            root = cgw_overrides_isolate(reader, root, from.only_key);
    }
    root = cgw_overrides_apply(reader, root);
    const cgw_section section = {cgw_root_section.keys,
                                 .finish = from.only_key ? NULL : cgw_root_section.finish};
    if (!root || !cgw_section_read(&section, &(cgw_value){reader, &root_key, root, .target = config}))
        return false;
    if (cgw_overrides_leave_open(config))
        cgw_reader_warn(
            reader, root,
            "no broker and no file are given, so this is an open, in-process Bayeux server: anyone "
            "who reaches %s:%u may publish and subscribe on every channel; see --help",
            config->listen.host, config->listen.port);
    return true;
}

static cgw_config *build(inputs from, cgw_error *err)
{
    cgw_config *config = CGW_NEW(cgw_config);
    cgw_reader reader = {.config = config, .root = &cgw_root_section, .err = err};
    config->refs = 1;
    config->overrides = keep_overrides(&reader, from.overrides);
    config->table = cgw_route_table_new();
    bool ok = config->table ? fill(&reader, from) : cgw_fail(err, "out of memory");
    cgw_pool_free(reader.scratch);
    if (ok)
        return config;
    cgw_config_unref(config);
    return NULL;
}

cgw_config *cgw_config_compose(const char *file, cgw_overrides overrides, cgw_error *err)
{
    return build((inputs){.file = file, .overrides = overrides}, err);
}

cgw_config *cgw_config_compose_key(const char *file, cgw_overrides overrides, const char *key, cgw_error *err)
{
    for (size_t i = 0; i < overrides.count; i++)
        if (strcmp(overrides.at[i].key, key) == 0)
            return build((inputs){.overrides = {&overrides.at[i], 1}, .only_key = key}, err);
    return build((inputs){.file = file, .only_key = key}, err);
}

cgw_config *cgw_config_parse(const char *file, const char *text, size_t len, cgw_error *err)
{
    return build((inputs){.file = file, .text = {text ? text : "", len}}, err);
}

cgw_config *cgw_config_reload(const cgw_config *running, cgw_error *err)
{
    return cgw_config_compose(running->file, running->overrides, err);
}
