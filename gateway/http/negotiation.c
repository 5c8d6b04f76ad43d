#include "http/negotiation.h"

#include <openssl/evp.h>
#include <openssl/sha.h>
#include <stdio.h>

#include "base/alloc.h"
#include "ipc/deflate.h"

#define TOKEN_BYTES CGW_ALNUM "!#$%&'*+-.^_`|~"

void cgw_websocket_answer_key(const char *key, char accept[CGW_WEBSOCKET_ACCEPT_LEN + 1])
{
    CGW_AUTO_FREE char *joined = cgw_format("%s258EAFA5-E914-47DA-95CA-C5AB0DC85B11", key);
    unsigned char digest[SHA_DIGEST_LENGTH];
    SHA1((unsigned char *)joined, strlen(joined), digest);
    EVP_EncodeBlock((unsigned char *)accept, digest, sizeof digest);
}

/* How many of its first bytes are among `bytes`. */
static size_t span(cgw_text text, const char *bytes)
{
    size_t len = 0;
    while (len < text.len && text.at[len] && strchr(bytes, text.at[len]))
        len++;
    return len;
}

static cgw_text trimmed(cgw_text text)
{
    size_t blanks = span(text, " \t");
    text = (cgw_text){text.at + blanks, text.len - blanks};
    while (text.len && (text.at[text.len - 1] == ' ' || text.at[text.len - 1] == '\t'))
        text.len--;
    return text;
}

/* Takes what comes before the next separator out of `*rest`, which is absent after its last item. */
static cgw_text next_item(cgw_text *rest, char separator)
{
    const char *end = memchr(rest->at, separator, rest->len);
    cgw_text item = {rest->at, end ? (size_t)(end - rest->at) : rest->len};
    *rest = end ? (cgw_text){end + 1, rest->len - item.len - 1} : CGW_NO_TEXT;
    return trimmed(item);
}

static bool is_named(cgw_text text, const char *name)
{
    return text.len == strlen(name) && strncasecmp(text.at, name, text.len) == 0;
}

/* A browser that offers subprotocols fails the connection unless one is chosen. Bayeux defines none, and
 * CometD sends whatever it is configured with, so the first will do. */
cgw_text cgw_choose_subprotocol(cgw_text offers, const char *const *known)
{
    for (; known && *known; known++)
        for (cgw_text rest = offers; rest.at;)
            if (cgw_text_is(next_item(&rest, ','), *known))
                return cgw_text_of(*known);
    cgw_text first = CGW_NO_TEXT;
    while (offers.at && !first.len)
        first = next_item(&offers, ',');
    return first.len && span(first, TOKEN_BYTES) == first.len ? first : CGW_NO_TEXT;
}

/* 0 if it is not valid. */
static unsigned read_window_bits(cgw_text value)
{
    static const char *const valid[] = {"8", "9", "10", "11", "12", "13", "14", "15"};
    value = trimmed(value);
    if (value.len > 2 && value.at[0] == '"' && value.at[value.len - 1] == '"')
        value = (cgw_text){value.at + 1, value.len - 2};
    for (unsigned i = 0; i < CGW_COUNT(valid); i++)
        if (cgw_text_is(value, valid[i]))
            return CGW_WINDOW_BITS_MIN + i;
    return 0;
}

/* False if a parameter is unknown, repeated, or has a wrong value. */
static bool read_parameters(cgw_text parameters, unsigned *server_bits)
{
    enum { SERVER_TAKEOVER, CLIENT_TAKEOVER, SERVER_BITS, CLIENT_BITS, UNKNOWN };
    static const char *const names[] = {"server_no_context_takeover", "client_no_context_takeover",
                                        "server_max_window_bits", "client_max_window_bits"};
    bool is_seen[UNKNOWN] = {0};
    while (parameters.at) {
        cgw_text value = next_item(&parameters, ';');
        cgw_text name = next_item(&value, '=');
        size_t which = 0;
        while (which < UNKNOWN && !is_named(name, names[which]))
            which++;
        if (which == UNKNOWN || is_seen[which])
            return false;
        is_seen[which] = true;
        if (value.at ? which < SERVER_BITS || !read_window_bits(value) : which == SERVER_BITS)
            return false;
        if (which == SERVER_BITS)
            *server_bits = read_window_bits(value);
    }
    return true;
}

cgw_deflate_terms cgw_choose_deflate(cgw_text offers)
{
    while (offers.at) {
        cgw_text offer = next_item(&offers, ',');
        unsigned asked = 0;
        if (!is_named(next_item(&offer, ';'), "permessage-deflate") || !read_parameters(offer, &asked))
            continue;
        cgw_deflate_terms terms = {
            asked ? asked : CGW_WINDOW_BITS_MAX,
            "permessage-deflate; server_no_context_takeover; client_no_context_takeover"};
        size_t len = strlen(terms.answer);
        if (asked)
            snprintf(terms.answer + len, sizeof terms.answer - len, "; server_max_window_bits=%u", asked);
        return terms;
    }
    return (cgw_deflate_terms){0};
}

bool cgw_accepts_gzip(cgw_text encodings)
{
    while (encodings.at) {
        cgw_text weight = next_item(&encodings, ',');
        if (is_named(next_item(&weight, ';'), "gzip"))
            return !weight.at || span(weight, " \tqQ=0.") < weight.len;
    }
    return false;
}
