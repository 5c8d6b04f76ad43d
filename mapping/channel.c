#include "mapping/channel.h"

#include "mapping/span.h"

bool cgw_channel_allows(char byte)
{
    if ((byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') || (byte >= '0' && byte <= '9'))
        return true;
    return byte && strchr("-_!~()$@", byte);
}

cgw_name_kind cgw_channel_classify(const char *name, size_t len)
{
    if (len < 2 || len > CGW_CHANNEL_MAX || name[0] != '/' || name[len - 1] == '/')
        return CGW_NAME_INVALID;
    for (size_t i = 1; i < len; i++) {
        if (cgw_channel_allows(name[i]))
            continue;
        bool starts_segment = name[i - 1] == '/';
        if (name[i] == '*' && starts_segment && len - i <= 2 && name[len - 1] == '*')
            return CGW_NAME_PATTERN;
        if (name[i] != '/' || starts_segment)
            return CGW_NAME_INVALID;
    }
    return CGW_NAME_CHANNEL;
}

static bool lies_under(const char *name, const char *root)
{
    const char *rest = cgw_after(name, root);
    return rest && (*rest == '/' || *rest == '\0');
}

bool cgw_channel_is_service(const char *name)
{
    return lies_under(name, "/service");
}

bool cgw_channel_is_meta(const char *name)
{
    return lies_under(name, "/meta");
}

bool cgw_channel_is_reserved(const char *name)
{
    return cgw_channel_is_meta(name) || strcmp(name, "/service/cometgw") == 0;
}

bool cgw_channel_matches(const char *subscription, const char *channel)
{
    const char *wildcard = strchr(subscription, '*');
    if (!wildcard)
        return strcmp(subscription, channel) == 0;
    size_t prefix = (size_t)(wildcard - subscription);
    if (strncmp(subscription, channel, prefix) != 0)
        return false;
    if (cgw_channel_is_service(channel) || cgw_channel_is_meta(channel))
        return false;
    return wildcard[1] == '*' || !strchr(channel + prefix, '/');
}

void cgw_channel_patterns_start(cgw_channel_patterns *walk, const char *channel)
{
    walk->len = cgw_channel_is_service(channel) || cgw_channel_is_meta(channel) ? 0 : strlen(channel);
    memcpy(walk->name, channel, walk->len);
}

bool cgw_channel_patterns_next(cgw_channel_patterns *walk)
{
    if (!walk->len)
        return false;
    char *last = walk->name + walk->len - 1;
    if (*last == '*' && last[-1] == '/') {
        walk->name[walk->len++] = '*';
        return true;
    }
    bool is_channel = *last != '*';
    char *slash = memrchr(walk->name, '/', is_channel ? walk->len : walk->len - strlen("/**"));
    if (!slash)
        return false;
    slash[1] = slash[2] = '*';
    walk->len = (size_t)(slash - walk->name) + (is_channel ? strlen("/*") : strlen("/**"));
    return true;
}
