#include "auth/discovery.h"

#include <jansson.h>

#include "base/alloc.h"

static bool has_scheme(const char *url, const char *scheme)
{
    return strncasecmp(url, scheme, strlen(scheme)) == 0;
}

char *cgw_discovery_read(cgw_text document, const char *issuer, cgw_error *err)
{
    document = cgw_text_without_bom(document);
    json_auto_t *root = json_loadb(document.at, document.len, 0, NULL);
    const char *named = json_string_value(json_object_get(root, "issuer"));
    const char *url = json_string_value(json_object_get(root, "jwks_uri"));
    if (!named || !url)
        cgw_fail(err, "it is not a JSON object with \"issuer\" and \"jwks_uri\"");
    else if (strcmp(named, issuer) != 0)
        cgw_fail(err, "its \"issuer\" is \"%.200s\"; expected \"%.200s\", to the letter", named, issuer);
    else if (!has_scheme(url, "https://") && !(has_scheme(url, "http://") && has_scheme(issuer, "http://")))
        cgw_fail(err, "its \"jwks_uri\" is \"%.200s\"; expected an https URL", url);
    else
        return cgw_strdup(url);
    return NULL;
}
