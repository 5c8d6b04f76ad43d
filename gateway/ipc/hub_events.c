#include "ipc/hub_events.h"

#include <openssl/sha.h>
#include <stdio.h>

void cgw_hub_key(const char *channel, const char *callback, char key[CGW_HUB_KEY_LEN + 1])
{
    CGW_AUTO_FREE char *both = cgw_format("%s %s", channel, callback);
    unsigned char digest[SHA256_DIGEST_LENGTH];
    SHA256((unsigned char *)both, strlen(both), digest);
    for (size_t i = 0; i < sizeof digest; i++)
        (void)snprintf(key + 2 * i, 3, "%02x", digest[i]);
}

unsigned cgw_hub_key_worker(const char *key)
{
    return (unsigned)strtoul((char[]){key[0], key[1], key[2], key[3], '\0'}, NULL, 16) % CGW_WORKERS_MAX;
}

cgw_hub_terms *cgw_hub_terms_new(const cgw_hub_terms *fields)
{
    cgw_hub_terms *terms = CGW_NEW(cgw_hub_terms);
    *terms = (cgw_hub_terms){fields->id,
                             cgw_strdup(fields->topic),
                             cgw_strdup(fields->channel),
                             cgw_strdup(fields->callback),
                             cgw_strdup(fields->secret),
                             cgw_strdup(fields->token),
                             fields->lease_ms,
                             fields->address,
                             .refs = 1};
    cgw_hub_key(terms->channel, terms->callback, terms->key);
    return terms;
}

cgw_hub_terms *cgw_hub_terms_ref(cgw_hub_terms *terms)
{
    atomic_fetch_add_explicit(&terms->refs, 1, memory_order_relaxed);
    return terms;
}

void cgw_hub_terms_unref(cgw_hub_terms *terms)
{
    if (!terms || atomic_fetch_sub_explicit(&terms->refs, 1, memory_order_acq_rel) != 1)
        return;
    const char *strings[] = {terms->topic, terms->channel, terms->callback, terms->secret, terms->token};
    for (size_t i = 0; i < CGW_COUNT(strings); i++)
        free((char *)strings[i]);
    free(terms);
}

void cgw_hub_event_clear(cgw_event *head)
{
    cgw_hub_event *event = (cgw_hub_event *)head;
    cgw_hub_terms_unref(event->terms);
    free(event->progress.cursors);
    free(event->call.query);
    free(event->call.headers);
    cgw_output_free(&event->call.body);
    free(event->answer.text);
}
