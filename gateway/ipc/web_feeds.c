#include "ipc/web_feeds.h"

#include <pthread.h>

#include "base/list.h"
#include "base/map.h"

typedef struct {
    cgw_web_feed_row row;
    cgw_list in_order;
    char strings[];
} entry;

struct cgw_web_feeds {
    pthread_mutex_t lock;
    cgw_map entries; /* by id */
    cgw_list order;
    cgw_map leaving; /* each token is its own value */
};

cgw_web_feeds *cgw_web_feeds_new(void)
{
    cgw_web_feeds *table = CGW_NEW(cgw_web_feeds);
    pthread_mutex_init(&table->lock, NULL);
    cgw_list_init(&table->order);
    return table;
}

void cgw_web_feeds_free(cgw_web_feeds *table)
{
    CGW_MAP_EACH (entry, each, &table->entries)
        free(each);
    CGW_MAP_EACH (char, token, &table->leaving)
        free(token);
    cgw_map_free(&table->entries);
    cgw_map_free(&table->leaving);
    pthread_mutex_destroy(&table->lock);
    free(table);
}

static entry *copy_of(cgw_web_feed_row row)
{
    const char **strings[] = {&row.channel, &row.url, &row.hub, &row.topic, &row.error};
    size_t size = sizeof(entry);
    for (size_t i = 0; i < CGW_COUNT(strings); i++)
        size += cgw_text_of(*strings[i]).len + 1;
    entry *copy = cgw_alloc(size);
    char *end = copy->strings;
    for (size_t i = 0; i < CGW_COUNT(strings); i++) {
        size_t len = cgw_text_of(*strings[i]).len;
        if (*strings[i])
            *strings[i] = memcpy(end, *strings[i], len);
        end += len + 1;
    }
    copy->row = row;
    return copy;
}

void cgw_web_feeds_put(cgw_web_feeds *table, const cgw_web_feed_row *row)
{
    entry *copy = copy_of(*row);
    pthread_mutex_lock(&table->lock);
    entry *old = cgw_map_get(&table->entries, cgw_text_of(row->id));
    cgw_map_put(&table->entries, cgw_text_of(copy->row.id), copy);
    cgw_list_append(old ? &old->in_order : &table->order, &copy->in_order);
    if (old)
        cgw_list_remove(&old->in_order);
    pthread_mutex_unlock(&table->lock);
    free(old);
}

void cgw_web_feeds_remove(cgw_web_feeds *table, const char *id)
{
    pthread_mutex_lock(&table->lock);
    entry *old = cgw_map_remove(&table->entries, cgw_text_of(id));
    if (old)
        cgw_list_remove(&old->in_order);
    pthread_mutex_unlock(&table->lock);
    free(old);
}

void cgw_web_feeds_set_leaving(cgw_web_feeds *table, const char *token, bool is_leaving)
{
    char *copy = is_leaving ? cgw_strdup(token) : NULL;
    pthread_mutex_lock(&table->lock);
    free(cgw_map_remove(&table->leaving, cgw_text_of(token)));
    if (copy)
        cgw_map_put(&table->leaving, cgw_text_of(copy), copy);
    pthread_mutex_unlock(&table->lock);
}

static bool wants(const cgw_web_feed_row *row, const char *token)
{
    return row->wants_any_token || strcmp(row->tokens[0], token) == 0 || strcmp(row->tokens[1], token) == 0;
}

cgw_callback_match cgw_web_feeds_match(cgw_web_feeds *table, const char *token)
{
    cgw_callback_match match = {CGW_CALLBACK_UNKNOWN};
    if (strlen(token) != CGW_CALLBACK_TOKEN_LEN)
        return match;
    pthread_mutex_lock(&table->lock);
    const entry *found = cgw_map_get(&table->entries, (cgw_text){token, CGW_WEB_FEED_ID_LEN});
    if (cgw_map_get(&table->leaving, cgw_text_of(token)))
        match.standing = CGW_CALLBACK_LEAVING;
    else if (found)
        match =
            (cgw_callback_match){wants(&found->row, token) ? CGW_CALLBACK_WANTED : CGW_CALLBACK_STALE,
                                 found->row.key, cgw_strdup(found->row.channel), cgw_strdup(found->row.url)};
    pthread_mutex_unlock(&table->lock);
    return match;
}

void cgw_web_feeds_each(cgw_web_feeds *table, void (*visit)(void *context, const cgw_web_feed_row *row),
                        void *context)
{
    pthread_mutex_lock(&table->lock);
    CGW_LIST_EACH (entry, each, &table->order, in_order)
        visit(context, &each->row);
    pthread_mutex_unlock(&table->lock);
}
