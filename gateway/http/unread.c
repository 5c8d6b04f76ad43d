#include "http/unread.h"

#include <linux/sockios.h>
#include <sys/ioctl.h>

#include "base/alloc.h"

/* A message that unread outputs share, and that counts once for all of them. */
typedef struct {
    cgw_message *message;
    size_t splices;
} shared_message;

static void count_for_worker(cgw_worker *worker, int64_t bytes)
{
    worker->unsent.bytes += bytes;
    cgw_count_own(&worker->ipc->queued[worker->index], bytes);
}

static void count_text(cgw_worker *worker, cgw_unread *unread, size_t len)
{
    int64_t change = (int64_t)len - (int64_t)unread->text_bytes;
    unread->text_bytes = len;
    count_for_worker(worker, change);
    cgw_count(&cgw_stats.queued_bytes, change);
}

static cgw_text key_of(cgw_message *const *message)
{
    return (cgw_text){(const char *)message, sizeof(void *)};
}

static void count_in(cgw_worker *worker, cgw_message *message)
{
    shared_message *shared = cgw_map_get(&worker->unsent.messages, key_of(&message));
    if (!shared) {
        shared = CGW_NEW(shared_message);
        shared->message = message;
        cgw_map_put(&worker->unsent.messages, key_of(&shared->message), shared);
        count_for_worker(worker, (int64_t)message->size);
        cgw_message_count_in(message);
    }
    shared->splices++;
}

static void count_out(cgw_worker *worker, cgw_message *message)
{
    shared_message *shared = cgw_map_get(&worker->unsent.messages, key_of(&message));
    if (--shared->splices)
        return;
    free(cgw_map_remove(&worker->unsent.messages, key_of(&message)));
    count_for_worker(worker, -(int64_t)message->size);
    cgw_message_count_out(message);
}

void cgw_unread_note(cgw_worker *worker, cgw_unread *unread, const cgw_output *output)
{
    if (cgw_output_size(output) < CGW_UNREAD_LEAST || cgw_list_is_linked(&unread->in_grown))
        return;
    unread->output = output;
    cgw_list_append(&worker->unsent.grown, &unread->in_grown);
}

void cgw_unread_clear(cgw_worker *worker, cgw_unread *unread)
{
    cgw_list_remove(&unread->in_grown);
    if (cgw_list_is_linked(&unread->in_counted))
        count_text(worker, unread, 0);
    cgw_list_remove(&unread->in_counted);
    while (unread->splice_count)
        count_out(worker, unread->output->splices[--unread->splice_count].message);
    unread->output = NULL;
}

bool cgw_socket_has_unsent(int fd)
{
    int bytes = 0;
    return ioctl(fd, SIOCOUTQNSD, &bytes) == 0 && bytes > 0;
}

void cgw_unread_count(cgw_worker *worker)
{
    for (cgw_list *link; (link = cgw_list_shift(&worker->unsent.grown));) {
        cgw_unread *unread = CGW_OWNER(link, cgw_unread, in_grown);
        count_text(worker, unread, unread->output->text.len);
        while (unread->splice_count < unread->output->splice_count)
            count_in(worker, unread->output->splices[unread->splice_count++].message);
        if (!cgw_list_is_linked(&unread->in_counted))
            cgw_list_append(&worker->unsent.counted, &unread->in_counted);
    }
}

void cgw_unread_shed(cgw_worker *worker)
{
    const cgw_list *counted = &worker->unsent.counted;
    int64_t total = worker->config->limits.total_queued;
    while (counted->next != counted->prev && cgw_stats.queued_bytes > total &&
           worker->unsent.bytes > total / worker->ipc->worker_count / 2) {
        cgw_unread *unread = CGW_OWNER(counted->next, cgw_unread, in_counted);
        cgw_log(CGW_LOG_WARN,
                "closed a connection that had not read %zu bytes, as limits.total_queued is reached",
                cgw_output_size(unread->output));
        cgw_unread_clear(worker, unread);
        unread->cut(unread);
    }
}
