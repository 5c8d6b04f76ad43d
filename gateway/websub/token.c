#include "websub/token.h"

#include <ctype.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>

#include "base/buf.h"

enum { HASH_LEN = (CGW_CALLBACK_TOKEN_LEN - CGW_WEB_FEED_ID_LEN) / 2 };

#define PARTS(...) ((const char *const[]){__VA_ARGS__, NULL})

static cgw_web_feed_key derive(cgw_text key, const char *const *parts)
{
    CGW_AUTO_BUF(input);
    for (; *parts; parts++)
        cgw_buf_add(&input, (cgw_text){*parts, strlen(*parts) + 1});
    cgw_web_feed_key derived;
    if (!HMAC(EVP_sha256(), key.at, (int)key.len, (unsigned char *)input.at, input.len, derived.bytes, NULL))
        abort(); /* out of memory */
    return derived;
}

/* Writes `len` digits and a NUL. */
static void write_hex(char *out, const unsigned char *bytes, size_t len)
{
    for (size_t i = 0; i < len; i++)
        out[i] = "0123456789abcdef"[bytes[i / 2] >> (i % 2 ? 0 : 4) & 0xf];
    out[len] = '\0';
}

static void write_derived(char *out, size_t len, const cgw_web_feed_key *key, const char *const *parts)
{
    cgw_web_feed_key derived = derive(CGW_KEY(*key), parts);
    write_hex(out, derived.bytes, len);
}

/* A hub decodes the characters that need no encoding, so the hash is of that form. */
static void hash_topic(cgw_text topic, char out[HASH_LEN + 1])
{
    CGW_AUTO_BUF(plain);
    for (size_t i = 0; i < topic.len; i++) {
        char byte = topic.at[i], decoded = '\0';
        if (byte == '%' && i + 2 < topic.len && isxdigit((unsigned char)topic.at[i + 1]) &&
            isxdigit((unsigned char)topic.at[i + 2]))
            decoded = (char)strtol((char[]){topic.at[i + 1], topic.at[i + 2], '\0'}, NULL, 16);
        if (decoded && strchr(CGW_ALNUM "-._~", decoded)) {
            byte = decoded;
            i += 2;
        }
        cgw_buf_putc(&plain, byte);
    }
    unsigned char digest[SHA256_DIGEST_LENGTH];
    SHA256((const unsigned char *)cgw_buf_string(&plain), plain.len, digest);
    write_hex(out, digest, HASH_LEN);
}

cgw_web_feed_key cgw_token_feed_key(const char *secret, const char *base, const char *channel,
                                    const char *url)
{
    return derive(cgw_text_of(secret), PARTS("feed", base, channel, url));
}

void cgw_token_feed_id(const cgw_web_feed_key *key, char id[CGW_WEB_FEED_ID_LEN + 1])
{
    write_derived(id, CGW_WEB_FEED_ID_LEN, key, PARTS("id"));
}

void cgw_token_make(const cgw_web_feed_key *key, const char *hub, const char *topic,
                    char token[CGW_CALLBACK_TOKEN_LEN + 1])
{
    cgw_token_feed_id(key, token);
    write_derived(token + CGW_WEB_FEED_ID_LEN, HASH_LEN, key, PARTS("subscription", hub, topic));
    hash_topic(cgw_text_of(topic), token + CGW_WEB_FEED_ID_LEN + HASH_LEN);
}

void cgw_token_secret(const cgw_web_feed_key *key, const char *token, char secret[CGW_HUB_SECRET_LEN + 1])
{
    write_derived(secret, CGW_HUB_SECRET_LEN, key, PARTS("secret", token));
}

bool cgw_token_is_for(const char *token, cgw_text topic)
{
    char hash[HASH_LEN + 1];
    hash_topic(topic, hash);
    return strcmp(token + CGW_WEB_FEED_ID_LEN + HASH_LEN, hash) == 0;
}
