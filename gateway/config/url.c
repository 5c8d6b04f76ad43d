/* url.c: the types of key that hold a URL. No message repeats one, as it may hold a password. */
#include <ctype.h>
#include <curl/curl.h>

#include "base/alloc.h"
#include "config/checks.h"
#include "config/types.h"

/* The scheme and the host are in lower case; what the URL lacks is NULL, or 0. */
typedef struct {
    char *scheme, *user, *password, *host, *path, *query, *fragment;
    uint16_t port;
} url_parts;

static char *lower(char *text)
{
    for (char *byte = text; byte && *byte; byte++)
        *byte = (char)tolower((unsigned char)*byte);
    return text;
}

/* Sets `*status` for a part that is there but cannot be decoded. */
static char *take_part(const cgw_value *value, CURLU *url, CURLUPart which, CURLUcode *status)
{
    char *part = NULL;
    unsigned flags = which == CURLUPART_QUERY || which == CURLUPART_FRAGMENT ? 0 : CURLU_URLDECODE;
    if (curl_url_get(url, which, &part, flags) == CURLUE_URLDECODE)
        *status = CURLUE_URLDECODE;
    char *copy = part && *part ? cgw_pool_copy(&value->reader->scratch, cgw_text_of(part)) : NULL;
    curl_free(part);
    return copy;
}

static bool is_ascii(const char *text)
{
    while (*text && !(*text & 0x80))
        text++;
    return !*text;
}

static bool split(const cgw_value *value, const char *text, const char *advice, url_parts *out)
{
    CURLU *url = curl_url();
    CURLUcode status = curl_url_set(url, CURLUPART_URL, text, CURLU_NON_SUPPORT_SCHEME);
    *out = (url_parts){
        .scheme = lower(take_part(value, url, CURLUPART_SCHEME, &status)),
        .user = take_part(value, url, CURLUPART_USER, &status),
        .password = take_part(value, url, CURLUPART_PASSWORD, &status),
        .host = lower(take_part(value, url, CURLUPART_HOST, &status)),
        .path = take_part(value, url, CURLUPART_PATH, &status),
        .query = take_part(value, url, CURLUPART_QUERY, &status),
        .fragment = take_part(value, url, CURLUPART_FRAGMENT, &status),
    };
    const char *port = take_part(value, url, CURLUPART_PORT, &status);
    out->port = port ? (uint16_t)strtoul(port, NULL, 10) : 0;
    curl_url_cleanup(url);
    if (status != CURLUE_OK || !out->scheme || !out->host || !strstr(text, "://") || (port && !out->port)) {
        cgw_value_refuse(value, "this is no URL; %s", advice);
        return false;
    }
    if (out->path && strcmp(out->path, "/") == 0)
        out->path = NULL;
    return is_ascii(out->host) || cgw_value_refuse(value, "write the host in its ASCII (xn--) form");
}

static bool check_broker_scheme(const cgw_value *value, const char *text)
{
    static const char *const schemes[] = {"amqp://", "amqps://", "amqp+ssl://"};
    for (size_t i = 0; i < CGW_COUNT(schemes); i++)
        if (strncasecmp(text, schemes[i], strlen(schemes[i])) == 0)
            return true;
    return cgw_value_refuse(
        value, "write amqp://HOST:5672, or amqps://HOST:5671 for TLS, or a list of URLs to fail over. "
               "tcp:// is OpenWire; the gateway speaks AMQP 1.0, so name the broker's AMQP connector");
}

static bool parse_broker_url(const cgw_value *value, const char *text)
{
    enum { AMQP_PORT = 5672, AMQPS_PORT = 5671 };
    static const char advice[] =
        "write amqp://HOST:PORT or amqp://USER:PASSWORD@HOST:PORT/VHOST, with any of "
        "@ / ? # , % or a space in the password as %40 %2F %3F %23 %2C %25 %20";
    url_parts url;
    if (!check_broker_scheme(value, text) || !split(value, text, advice, &url))
        return false;
    if (url.fragment || strpbrk(url.host, "@,") || (url.path && strchr(url.path, '@')) ||
        (url.query && strchr(url.query, '@')))
        return cgw_value_refuse(value, "this is no URL; %s", advice);
    if (url.query)
        return cgw_value_refuse(value, "options after ? are not taken; those such as transport.transformer "
                                       "belong on the connector in the broker's own configuration");
    if (url.host[0] == '[')
        url.host[strlen(url.host) - 1] = '\0';
    bool tls = strcmp(url.scheme, "amqp") != 0;
    uint16_t usual_port = tls ? AMQPS_PORT : AMQP_PORT;
    *(cgw_broker_url *)value->target = (cgw_broker_url){
        .endpoint = {cgw_reader_keep(value->reader, url.host + (url.host[0] == '[')),
                     url.port ? url.port : usual_port},
        .tls = tls,
        .user = cgw_reader_keep(value->reader, url.user),
        .password = cgw_reader_keep(value->reader, url.password),
        .vhost = cgw_reader_keep(value->reader, url.path ? url.path + 1 : NULL),
    };
    return true;
}

static bool parse_http_url(const cgw_value *value, const char *text)
{
    static const char advice[] = "write http://HOST/PATH or https://HOST/PATH";
    url_parts url;
    if (!split(value, text, advice, &url))
        return false;
    if (strcmp(url.scheme, "http") != 0 && strcmp(url.scheme, "https") != 0)
        return cgw_value_refuse(value, "%s", advice);
    return cgw_value_keep(value, text);
}

char *cgw_url_of_discovery(const cgw_value *value, const char *issuer)
{
    static const char advice[] = "OpenID discovery needs an issuer such as https://HOST/PATH; for any other, "
                                 "give `secret`, `public_key` or `jwks_url`";
    url_parts url;
    if (!split(value, issuer, advice, &url))
        return NULL;
    if ((strcmp(url.scheme, "http") != 0 && strcmp(url.scheme, "https") != 0) || url.user || url.password ||
        strpbrk(issuer, "?#")) {
        cgw_value_refuse(value, "%s", advice);
        return NULL;
    }
    if (strstr(issuer, "/.well-known/")) {
        cgw_value_refuse(value, "give the issuer itself, which is the part before /.well-known/");
        return NULL;
    }
    const char *slash = issuer[strlen(issuer) - 1] == '/' ? "" : "/";
    CGW_AUTO_FREE char *whole = cgw_format("%s%s.well-known/openid-configuration", issuer, slash);
    return cgw_reader_keep(value->reader, whole);
}

static bool parse_origin(const cgw_value *value, const char *text)
{
    static const char advice[] =
        "an origin is a scheme, a host and maybe a port, as in https://app.example.com";
    url_parts url;
    if (strcmp(text, "*") == 0)
        return cgw_value_keep(value, text);
    if (strpbrk(text, "*, "))
        return cgw_value_refuse(value, "list each origin by itself and in full, or give \"*\" alone for all");
    if (!split(value, text, advice, &url))
        return false;
    if (url.user || url.password || url.path || url.query || url.fragment)
        return cgw_value_refuse(value, "%s, with nothing after it", advice);
    bool is_usual_port = !url.port || (url.port == 80 && strcmp(url.scheme, "http") == 0) ||
                         (url.port == 443 && strcmp(url.scheme, "https") == 0);
    CGW_AUTO_FREE char *spelling = is_usual_port ? cgw_format("%s://%s", url.scheme, url.host)
                                                 : cgw_format("%s://%s:%u", url.scheme, url.host, url.port);
    return cgw_value_keep(value, spelling);
}

const cgw_type cgw_type_broker_url = {"URL", parse_broker_url, .size = sizeof(cgw_broker_url)};
const cgw_type cgw_type_http_url = {"URL", .parse = parse_http_url, .size = sizeof(char *)};
const cgw_type cgw_type_origin = {"origin", parse_origin, .size = sizeof(char *)};
