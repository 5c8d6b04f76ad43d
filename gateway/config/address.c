/* address.c: the types of key that say where to listen, and whom to trust. */
#include <arpa/inet.h>
#include <ctype.h>

#include "base/alloc.h"
#include "config/types.h"

static bool parse_number(const char *text, unsigned long most, unsigned long *out)
{
    char *end;
    *out = strtoul(text, &end, 10);
    return isdigit((unsigned char)text[0]) && !*end && *out <= most;
}

/* NULL if `host`, which this may cut short, is neither a name nor an address. */
static const char *parse_host(char *host)
{
    size_t len = strlen(host);
    if (len == 0 || strcmp(host, "*") == 0)
        return "0.0.0.0";
    if (host[0] == '[' && host[len - 1] == ']') {
        host[len - 1] = '\0';
        return inet_pton(AF_INET6, host + 1, &(struct in6_addr){0}) == 1 ? host + 1 : NULL;
    }
    if (strspn(host, "0123456789.") == len)
        return inet_pton(AF_INET, host, &(struct in_addr){0}) == 1 ? host : NULL;
    return strspn(host, CGW_ALNUM "-_.") == len ? host : NULL;
}

static bool parse_endpoint(const cgw_value *value, const char *text)
{
    const char *colon = strrchr(text, ':');
    const char *host = "127.0.0.1";
    if (colon)
        host = parse_host(cgw_pool_copy(&value->reader->scratch, (cgw_text){text, (size_t)(colon - text)}));
    unsigned long port;
    if (!host || !parse_number(colon ? colon + 1 : text, UINT16_MAX, &port) || port == 0)
        return cgw_value_refuse(value,
                                "\"%.80s\" is no HOST:PORT with a port from 1 to 65535; write it as "
                                "127.0.0.1:8080, 0.0.0.0:8080 or \"[::]:8080\"",
                                text);
    *(cgw_endpoint *)value->target = (cgw_endpoint){cgw_reader_keep(value->reader, host), (uint16_t)port};
    return true;
}

static bool parse_network(const cgw_value *value, const char *text)
{
    enum { V4_BITS = 32, V6_BITS = 128 };
    cgw_network *network = value->target;
    size_t len = strcspn(text, "/");
    const char *address = cgw_pool_copy(&value->reader->scratch, (cgw_text){text, len});
    network->address = (struct in6_addr){.s6_addr = {[10] = 0xFF, [11] = 0xFF}};
    bool is_v4 = inet_pton(AF_INET, address, &network->address.s6_addr[12]) == 1;
    unsigned long width = is_v4 ? V4_BITS : V6_BITS, bits = width;
    if ((!is_v4 && inet_pton(AF_INET6, address, &network->address) != 1) ||
        (text[len] && !parse_number(text + len + 1, width, &bits)))
        return cgw_value_refuse(value, "\"%.80s\" is no IP address or network; write it as 10.0.0.0/8", text);
    network->bits = (unsigned)(bits + V6_BITS - width);
    for (unsigned bit = network->bits; bit < V6_BITS; bit++)
        network->address.s6_addr[bit / 8] &= (uint8_t) ~(0x80U >> bit % 8);
    return true;
}

static bool parse_mount(const cgw_value *value, const char *text)
{
    char *path = cgw_pool_copy(&value->reader->scratch, cgw_text_of(text));
    size_t len = strlen(path);
    if (len > 1 && path[len - 1] == '/')
        path[--len] = '\0';
    if (path[0] != '/' || path[len - 1] == '/' || strstr(path, "//") || strstr(path, "/.") ||
        strspn(path, CGW_ALNUM "/-_.~") != len)
        return cgw_value_refuse(
            value, "\"%.80s\" is no path to serve at; write a slash and a name, as in /cometd", path);
    return cgw_value_keep(value, path);
}

const cgw_type cgw_type_endpoint = {"`HOST:PORT`", parse_endpoint,
                                    .schema = "{\"type\": [\"string\", \"integer\"]}"};
const cgw_type cgw_type_network = {"address or network", parse_network, .size = sizeof(cgw_network)};
const cgw_type cgw_type_mount = {"URL path", .parse = parse_mount};
