#include "config/url_prefix.h"

#include <ctype.h>
#include <curl/curl.h>

#include "base/alloc.h"

static bool is_unreserved(int byte)
{
    return byte && strchr(CGW_ALNUM "-._~", byte);
}

void cgw_url_escape(cgw_buf *out, cgw_text text)
{
    for (size_t i = 0; i < text.len; i++) {
        if (is_unreserved(text.at[i]))
            cgw_buf_putc(out, text.at[i]);
        else
            cgw_buf_printf(out, "%%%02X", (unsigned char)text.at[i]);
    }
}

/* Also spells the other escapes in upper case. False for a byte that no URL holds, or a broken escape. */
static bool decode_unreserved(cgw_buf *out, cgw_text url)
{
    for (size_t i = 0; i < url.len; i++) {
        char byte = url.at[i];
        if (byte <= ' ' || byte > '~' || byte == '\\')
            return false;
        if (byte != '%') {
            cgw_buf_putc(out, byte);
            continue;
        }
        if (i + 2 >= url.len || !isxdigit((unsigned char)url.at[i + 1]) ||
            !isxdigit((unsigned char)url.at[i + 2]))
            return false;
        byte = (char)strtol((char[]){url.at[i + 1], url.at[i + 2], '\0'}, NULL, 16);
        cgw_url_escape(out, (cgw_text){&byte, 1});
        i += 2;
    }
    return true;
}

/* Servers differ on whether an encoded slash or backslash, or a semicolon, ends a segment, and some decode
 * twice. */
static bool may_climb(const char *path)
{
    for (const char *dots = path; (dots = strstr(dots, "..")); dots++)
        if (strchr("/;%", dots[2]) && (dots[-1] == '/' || (dots - path >= 3 && dots[-3] == '%')))
            return true;
    return strcasestr(path, "%252E") || strstr(path, "%25252");
}

/* False if the URL has no such part. */
static bool add_part(cgw_buf *out, const char *before, CURLU *url, CURLUPart which)
{
    char *part = NULL;
    if (curl_url_get(url, which, &part, CURLU_NO_DEFAULT_PORT) != CURLUE_OK)
        return false;
    cgw_buf_printf(out, "%s%s", before, part);
    curl_free(part);
    return true;
}

static char *spell(CURLU *url)
{
    CGW_AUTO_BUF(out);
    if (add_part(&out, "", url, CURLUPART_USER) || add_part(&out, "", url, CURLUPART_PASSWORD) ||
        add_part(&out, "", url, CURLUPART_ZONEID) || !add_part(&out, "", url, CURLUPART_SCHEME) ||
        !add_part(&out, "://", url, CURLUPART_HOST))
        return NULL;
    for (size_t i = 0; i < out.len; i++)
        out.at[i] = (char)tolower((unsigned char)out.at[i]);
    const char *host = strstr(cgw_buf_string(&out), "://") + strlen("://");
    if (host[strspn(host, CGW_ALNUM "-._[]:")])
        return NULL;
    add_part(&out, ":", url, CURLUPART_PORT);
    size_t path_at = out.len;
    if (!add_part(&out, "", url, CURLUPART_PATH) || out.at[path_at] != '/' ||
        may_climb(cgw_buf_string(&out) + path_at))
        return NULL;
    add_part(&out, "?", url, CURLUPART_QUERY);
    out.len -= out.at[out.len - 1] == '?' && !memchr(out.at, '?', out.len - 1);
    return out.len <= CGW_URL_MAX ? cgw_buf_take(&out) : NULL;
}

char *cgw_url_normalize(cgw_text url)
{
    CGW_AUTO_BUF(decoded);
    if (url.len > CGW_URL_MAX || !decode_unreserved(&decoded, url))
        return NULL;
    const char *text = cgw_buf_string(&decoded);
    if (strncasecmp(text, "http://", strlen("http://")) != 0 &&
        strncasecmp(text, "https://", strlen("https://")) != 0)
        return NULL;
    CURLU *parsed = curl_url();
    char *normal = curl_url_set(parsed, CURLUPART_URL, text, 0) == CURLUE_OK ? spell(parsed) : NULL;
    curl_url_cleanup(parsed);
    return normal;
}

/* A prefix holds the slash that ends its host and port, so those are compared whole. */
bool cgw_url_is_under(const char *url, const cgw_strings *prefixes)
{
    for (size_t i = 0; i < prefixes->count; i++) {
        size_t len = strlen(prefixes->at[i]);
        if (strncmp(url, prefixes->at[i], len) == 0 && (url[len - 1] == '/' || strchr("/?", url[len])))
            return true;
    }
    return false;
}
