#include "ipc/event.h"

#include <unistd.h>

#include "base/alloc.h"

cgw_event *cgw_event_new(cgw_event_kind kind, uint64_t id)
{
    /* Not calloc, which in glibc bypasses the thread's cache. */
    cgw_event *event = cgw_resize(NULL, 1, sizeof *event);
    memset(event, 0, sizeof *event);
    event->kind = kind;
    event->id = id;
    return event;
}

static void free_publish(cgw_event *event)
{
    free(event->publish.channel);
    free(event->publish.address);
    free(event->publish.data);
    free(event->publish.headers);
    free(event->publish.user);
    free(event->publish.reply_id);
}

static void free_page(cgw_page *page)
{
    for (size_t i = 0; i < page->count; i++)
        cgw_message_unref(page->messages[i]);
    free(page->messages);
}

void cgw_event_free(cgw_event *event)
{
    if (event->backlog)
        cgw_count(event->backlog, -event->weight);
    switch (event->kind) {
    case CGW_EVENT_CONFIG:
        cgw_config_unref(event->config);
        break;
    case CGW_EVENT_WANT:
        free(event->want.channel);
        free(event->want.address);
        free(event->want.selector);
        break;
    case CGW_EVENT_PUBLISH:
        free_publish(event);
        break;
    case CGW_EVENT_READ:
        free(event->read.subscription);
        free(event->read.user);
        break;
    case CGW_EVENT_DELIVER:
    case CGW_EVENT_BROADCAST:
        cgw_message_unref(event->deliver.message);
        break;
    case CGW_EVENT_ANSWER:
        cgw_message_unref(event->answer.message);
        break;
    case CGW_EVENT_PAGE:
        free_page(&event->page);
        break;
    case CGW_EVENT_STORED:
        free(event->stored.fault);
        break;
    case CGW_EVENT_VERIFY:
        free(event->token);
        break;
    case CGW_EVENT_ASK:
        free(event->ask.channel);
        cgw_identity_unref(event->ask.identity);
        break;
    case CGW_EVENT_VERDICT:
        cgw_identity_unref(event->verdict.identity);
        break;
    case CGW_EVENT_INSPECT:
    case CGW_EVENT_EVICT:
        free(event->query);
        break;
    case CGW_EVENT_REPORT:
        free(event->report);
        break;
    case CGW_EVENT_ADOPT:
        if (event->adopt.fd >= 0)
            close(event->adopt.fd);
        break;
    case CGW_EVENT_REQUEST:
        free(event->request);
        break;
    case CGW_EVENT_OUTPUT:
        cgw_output_free(&event->output);
        break;
    default:
        break;
    }
    free(event);
}
