#include "ipc/ipc.h"

#include "base/alloc.h"

cgw_post *cgw_post_new(unsigned worker_count)
{
    cgw_post *post = CGW_NEW(cgw_post);
    post->router = cgw_mailbox_new();
    post->auth = cgw_mailbox_new();
    post->admin = cgw_mailbox_new();
    post->worker_count = worker_count;
    for (unsigned i = 0; i < worker_count; i++)
        post->workers[i] = cgw_mailbox_new();
    return post;
}

void cgw_post_free(cgw_post *post)
{
    cgw_mailbox_free(post->router);
    cgw_mailbox_free(post->auth);
    cgw_mailbox_free(post->admin);
    for (unsigned i = 0; i < post->worker_count; i++)
        cgw_mailbox_free(post->workers[i]);
    free(post);
}

bool cgw_post_has_room(const cgw_post *post, unsigned worker)
{
    return post->backlog[worker] < CGW_WORKER_BACKLOG_MAX;
}

void cgw_post_weighed(cgw_post *post, unsigned worker, cgw_letter *letter, size_t bytes)
{
    letter->backlog = &post->backlog[worker];
    letter->weight = (int64_t)(sizeof *letter + bytes);
    cgw_count(letter->backlog, letter->weight);
    cgw_mailbox_post(post->workers[worker], letter);
}

static void post_message(cgw_post *post, unsigned worker, cgw_letter *letter, cgw_message *message)
{
    letter->deliver.message = cgw_message_hold(message);
    cgw_post_weighed(post, worker, letter, sizeof *message + message->size);
}

void cgw_post_deliver(cgw_post *post, unsigned worker, uint64_t feed, cgw_message *message, uint64_t delivery)
{
    cgw_letter *letter = cgw_letter_new(CGW_LETTER_DELIVER, feed);
    letter->deliver.delivery = delivery;
    post_message(post, worker, letter, message);
}

void cgw_post_broadcast(cgw_post *post, unsigned worker, uint64_t route, cgw_message *message)
{
    post_message(post, worker, cgw_letter_new(CGW_LETTER_BROADCAST, route), message);
}
