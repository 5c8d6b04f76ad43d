#include "websub/thread.h"

#include <errno.h>
#include <pthread.h>
#include <sys/param.h>

#include "base/turn.h"
#include "ipc/main_threads.h"
#include "websub/callbacks.h"
#include "websub/feeds.h"
#include "websub/store.h"

struct cgw_websub_thread {
    cgw_websub_loop loop;
    cgw_websub_store *store;
    cgw_callbacks *callbacks;
    cgw_feeds *feeds;
    pthread_t thread;
    bool started, stopping;
};

static void read_from_main(cgw_websub_thread *self, const cgw_main_event *event)
{
    self->stopping |= event->kind == CGW_EVENT_STOP;
    if (event->kind != CGW_EVENT_CONFIG)
        return;
    cgw_config_unref(self->loop.config);
    self->loop.config = cgw_config_ref(event->config);
    cgw_caller_set_most(&self->loop.caller, event->config->websub.calls);
    cgw_feeds_follow_routes(self->feeds);
}

static void read_event(cgw_websub_thread *self, cgw_event *event)
{
    cgw_hub_event *of_hub = (cgw_hub_event *)event;
    if (event->type == CGW_HUB_EVENT && (of_hub->kind == CGW_HUB_SAVE || of_hub->kind == CGW_HUB_FORGET)) {
        cgw_websub_store_take(self->store, of_hub);
        return;
    }
    if (event->type == CGW_HUB_EVENT) {
        cgw_callbacks_take(self->callbacks, of_hub);
        return;
    }
    if (event->type == CGW_WEB_FEED_EVENT)
        cgw_feeds_read(self->feeds, (cgw_web_feed_event *)event);
    else
        read_from_main(self, (cgw_main_event *)event);
    cgw_event_free(event);
}

static void *run(void *argument)
{
    cgw_websub_thread *self = argument;
    cgw_websub_loop *loop = &self->loop;
    pthread_setname_np(pthread_self(), "cgw-websub");
    for (int wait_ms = 0; !self->stopping;) {
        curl_multi_poll(loop->caller.multi, NULL, 0, wait_ms, NULL);
        loop->now = cgw_clock_now();
        cgw_turn_begin("websub", loop->now.ms);
        CGW_MAILBOX_EACH (event, loop->ipc->websub)
            read_event(self, event);
        cgw_timers_run(&loop->timers, loop->now.ms);
        cgw_websub_store_commit(self->store, self->stopping);
        cgw_caller_run(&loop->caller);
        int64_t now_ms = cgw_clock_ms();
        wait_ms = (int)MAX(0, MIN(cgw_timers_next(&loop->timers) - now_ms, CGW_TURN_WAIT_MS));
        cgw_turn_end(now_ms, self->stopping ? CGW_TURN_NO_LIMIT : CGW_TURN_WAIT_MS);
    }
    return NULL;
}

static void wake(void *multi)
{
    curl_multi_wakeup(multi);
}

bool cgw_websub_thread_start(cgw_websub_thread **thread, cgw_config *config, cgw_ipc *ipc, cgw_error *err)
{
    if (!config->websub.url)
        return true;
    CURLM *multi = curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK ? curl_multi_init() : NULL;
    if (!multi)
        return cgw_fail(err, "cannot start libcurl");
    cgw_websub_thread *self = *thread = CGW_NEW(cgw_websub_thread);
    self->loop = (cgw_websub_loop){ipc, cgw_config_ref(config), cgw_clock_now()};
    cgw_caller_init(&self->loop.caller, multi, config->websub.calls);
    if (!(self->store = cgw_websub_store_open(&self->loop, err)))
        return false;
    self->callbacks = cgw_callbacks_new(&self->loop);
    self->feeds = cgw_feeds_new(&self->loop, cgw_websub_store_secret(self->store));
    cgw_mailbox_on_wake(ipc->websub, wake, multi);
    errno = pthread_create(&self->thread, NULL, run, self);
    self->started = errno == 0;
    return self->started || cgw_fail(err, "cannot start the WebSub thread: %m");
}

void cgw_websub_thread_stop(cgw_websub_thread *thread)
{
    if (!thread)
        return;
    cgw_websub_loop *loop = &thread->loop;
    if (thread->started) {
        cgw_mailbox_post(loop->ipc->websub, CGW_NEW_MAIN_EVENT(CGW_EVENT_STOP));
        pthread_join(thread->thread, NULL);
    }
    cgw_mailbox_on_wake(loop->ipc->websub, NULL, NULL);
    if (thread->store) {
        cgw_feeds_free(thread->feeds);
        cgw_callbacks_free(thread->callbacks);
        cgw_websub_store_close(thread->store);
    }
    curl_multi_cleanup(loop->caller.multi);
    curl_global_cleanup();
    cgw_timers_free(&loop->timers);
    cgw_config_unref(loop->config);
    free(thread);
}
