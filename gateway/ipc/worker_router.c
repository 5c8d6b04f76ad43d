#include "ipc/worker_router.h"

void cgw_router_request_clear(cgw_event *head)
{
    cgw_router_request *request = (cgw_router_request *)head;
    if (request->kind == CGW_EVENT_SUBSCRIBE) {
        free(request->subscribe.channel);
        free(request->subscribe.address);
        free(request->subscribe.selector);
    } else if (request->kind == CGW_EVENT_PUBLISH) {
        free(request->publish.channel);
        free(request->publish.address);
        free(request->publish.data);
        free(request->publish.headers);
        free(request->publish.user);
        free(request->publish.web_feed);
        free(request->publish.reply_id);
        free((char *)request->publish.original.at);
    } else if (request->kind == CGW_EVENT_READ) {
        free(request->read.subscription);
        free(request->read.user);
    }
}

void cgw_page_clear(cgw_page *page)
{
    for (size_t i = 0; i < page->count; i++)
        cgw_message_unref(page->messages[i]);
    free(page->messages);
}

void cgw_router_event_clear(cgw_event *head)
{
    cgw_router_event *event = (cgw_router_event *)head;
    cgw_message_unref(event->message);
    if (event->kind == CGW_EVENT_PAGE)
        cgw_page_clear(&event->page);
}
