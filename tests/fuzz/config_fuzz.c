/* The configuration. It stands in for config/file.c and clears the environment, so that no input reaches a
 * real file or variable. */
#include <assert.h>

#include "base/alloc.h"
#include "base/stats.h"
#include "config/explain.h"
#include "config/file.h"
#include "config/load.h"
#include "fuzz.h"

bool cgw_file_read(const char *path, cgw_buf *out, cgw_error *err)
{
    if (!strstr(path, "secret"))
        return cgw_fail(err, "cannot read %s", path);
    cgw_buf_puts(out, "0123456789abcdef0123456789abcdef\r\n");
    return true;
}

cgw_file_kind cgw_file_kind_of(const char *path)
{
    return strstr(path, "www") ? CGW_FILE_FOLDER : strstr(path, "secret") ? CGW_FILE_OTHER : CGW_FILE_ABSENT;
}

bool cgw_file_is_inside(const char *path, const char *folder)
{
    return strncmp(path, folder, strlen(folder)) == 0;
}

static void check_placed(const char *message)
{
    assert(strncmp(message, "/fuzz.yaml:", strlen("/fuzz.yaml:")) == 0);
    assert(strtol(message + strlen("/fuzz.yaml:"), NULL, 10) > 0 && !strchr(message, '\n'));
}

static void check_route(const cgw_config *config, const cgw_route *route)
{
    assert((route->kind == CGW_ROUTE_LOCAL) == !route->broker);
    assert(!(route->standing && route->on_demand) && !(route->has_history && route->on_demand));
    assert(!(route->standing || route->has_history) || !cgw_mapping_uses_identity(route->mapping));
    assert(!route->has_history || route->persistence != CGW_PERSIST_DURABLE || config->data_dir);

    char *channel = cgw_strdup(route->channel);
    for (char *byte = channel; (byte = strpbrk(byte, "{}*."));)
        *byte = 'x';
    cgw_buf words = {0};
    cgw_explain(config, channel, &words);
    cgw_buf_free(&words);
    free(channel);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!getenv("SET")) {
        clearenv();
        setenv("SET", "5s", 1);
    }
    cgw_error err;
    cgw_config *config = cgw_config_parse("/fuzz.yaml", (const char *)data, size, &err);
    if (!config) {
        check_placed(err.text);
        return 0;
    }
    assert(config->workers >= 1 && config->workers <= CGW_WORKERS_MAX && config->listen.host);
    assert(!cgw_config_restart_key(config, config));
    for (size_t i = 0; i < config->warnings.count; i++)
        check_placed(config->warnings.at[i]);
    for (size_t i = 0; i < config->route_count; i++)
        check_route(config, &config->routes[i]);
    cgw_buf words = {0};
    cgw_explain(config, "/**", &words);
    cgw_buf_free(&words);
    cgw_config_unref(config);
    return 0;
}
