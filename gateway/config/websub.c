/* websub.c: reads URL prefixes, and checks the `websub` section against the rest. */
#include "base/alloc.h"
#include "config/checks.h"
#include "config/types.h"
#include "config/url_prefix.h"

#ifdef COMETGW_NO_WEBSUB
static const bool is_built = false;
#else
static const bool is_built = true;
#endif

static bool parse_url_prefix(const cgw_value *value, const char *text)
{
    if (strchr(text, '*'))
        return cgw_value_refuse(value,
                                "a URL here has no wildcard; list each host, and all below its path counts");
    CGW_AUTO_FREE char *normal = strpbrk(text, "?#") ? NULL : cgw_url_normalize(cgw_text_of(text));
    return normal
               ? cgw_value_keep(value, normal)
               : cgw_value_refuse(value, "write http://HOST/PATH or https://HOST/PATH in ASCII, with no user "
                                         "name, query or fragment");
}

const cgw_type cgw_type_url_prefix = {"URL", parse_url_prefix, .size = sizeof(char *)};

static bool lies_in(const char *path, const char *base)
{
    return path && strncmp(path, base, strlen(base)) == 0 && strchr("/", path[strlen(base)]);
}

bool cgw_websub_check(const cgw_value *root)
{
    cgw_config *config = root->target;
    cgw_websub_config *websub = &config->websub;
    if (!websub->url)
        return true;
    cgw_value section = cgw_section_member(root, "websub"), url = cgw_section_member(&section, "url");
    if (!is_built)
        return cgw_value_refuse(&section,
                                "this build leaves WebSub out; build with -DCOMETGW_WEBSUB=ON, or remove "
                                "the section");
    char *path = strchr(strstr(websub->url, "://") + strlen("://"), '/');
    if (path[strlen(path) - 1] == '/')
        path[strlen(path) - 1] = '\0';
    websub->path = path;
    if (!*path || path[strspn(path, CGW_ALNUM "/-_.~")] || strstr(path, "//") ||
        path[strlen(path) - 1] == '/')
        return cgw_value_refuse(&url, "end it with a plain path to serve at, as in https://HOST/websub");
    if (lies_in(config->path, path) || lies_in(config->stomp.path, path) ||
        lies_in(config->blazeds.path, path))
        return cgw_value_refuse(&url,
                                "another protocol is served at its path; choose another, such as /websub");
    config->keeps_originals |= websub->callbacks.count > 0;
    if (!websub->callbacks.count && !websub->hubs.count)
        cgw_reader_warn(root->reader, section.node, "websub does nothing without `callbacks` or `hubs`");
    return true;
}
