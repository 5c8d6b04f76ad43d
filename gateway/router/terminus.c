#include "router/terminus.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#include "base/hash.h"

const char *cgw_instance_name(const cgw_config *config, const cgw_store *store)
{
    if (config->instance)
        return config->instance;
    return store ? cgw_store_instance(store) : NULL;
}

/* The words of `text` joined by dashes, which mean nothing special to any broker. */
static void add_words(cgw_buf *out, const char *text)
{
    enum { LONGEST = 64 };
    bool in_word = false;
    for (size_t i = 0; text[i] && i < LONGEST; i++) {
        bool letter = isalnum((unsigned char)text[i]);
        if (letter && !in_word)
            cgw_buf_putc(out, '-');
        if (letter)
            cgw_buf_putc(out, text[i]);
        in_word = letter;
    }
}

/* The words are for the operator to read; the hash keeps names apart. */
void cgw_durable_name(const char *instance, const char *channel_template, char out[CGW_DURABLE_NAME_MAX + 1])
{
    uint64_t hash = cgw_hash_stable(cgw_hash_stable(0, cgw_text_of(instance)), cgw_text_of(channel_template));
    CGW_AUTO_BUF(words);
    add_words(&words, instance);
    add_words(&words, channel_template);
    (void)snprintf(out, CGW_DURABLE_NAME_MAX + 1, "cometgw%s-%08" PRIx32, cgw_buf_string(&words),
                   (uint32_t)hash);
}

static void expand_instance(const char *queue, const char *instance, char out[CGW_ADDRESS_MAX + 1])
{
    static const char variable[] = "{instance}";
    CGW_AUTO_BUF(name);
    for (const char *at; instance && (at = strstr(queue, variable)); queue = at + strlen(variable)) {
        cgw_buf_add(&name, (cgw_text){queue, (size_t)(at - queue)});
        cgw_buf_puts(&name, instance);
    }
    cgw_buf_puts(&name, queue);
    (void)snprintf(out, CGW_ADDRESS_MAX + 1, "%s", cgw_buf_string(&name));
}

void cgw_route_terminus_of(const cgw_route *route, const char *instance, cgw_route_terminus *out)
{
    cgw_mapping_standing_target(route->mapping, &out->target);
    out->terminus = (cgw_terminus){
        .kind = route->kind == CGW_ROUTE_QUEUE ? CGW_TERMINUS_QUEUE : CGW_TERMINUS_TOPIC,
        .address = out->target.address,
        .selector = route->standing && route->selector ? out->target.selector : route->selector,
        .exchange = route->exchange};
    if (!route->standing)
        return;
    if (route->source_queue) {
        out->terminus.kind = CGW_TERMINUS_QUEUE;
        out->terminus.copies_topic = true;
        expand_instance(route->source_queue, instance, out->target.address);
    } else if (route->persistence == CGW_PERSIST_DURABLE && instance) {
        out->terminus.kind = CGW_TERMINUS_DURABLE_TOPIC;
        out->terminus.name = out->name;
        cgw_durable_name(instance, route->channel, out->name);
    }
}

uint64_t cgw_route_terminus_hash(const cgw_route *route, const cgw_route_terminus *from)
{
    const char *name = from->terminus.name ? from->terminus.name : from->terminus.address;
    const char *parts[] = {route->broker->name, route->broker->vhost, name};
    uint64_t hash = 0;
    for (size_t i = 0; i < CGW_COUNT(parts); i++)
        hash = cgw_hash_stable(hash, cgw_text_of(parts[i] ? parts[i] : ""));
    return hash | 1;
}
