#include "auth/auth.h"

#include <errno.h>
#include <pthread.h>

#include "auth/verifier.h"
#include "auth/webhook.h"
#include "base/clock.h"
#include "base/turn.h"
#include "ipc/main_threads.h"

struct cgw_auth {
    cgw_ipc *ipc;
    cgw_config *config;
    CURLM *multi;
    cgw_verifier verifier;
    cgw_webhook webhook;
    pthread_t thread;
    bool started, stopping;
};

static void reconfigure(cgw_auth *auth, cgw_config *config)
{
    cgw_error err;
    if (!cgw_verifier_configure(&auth->verifier, &config->auth, &err))
        cgw_log(CGW_LOG_ERROR, "%s; tokens get 503 until it is corrected", err.text);
    auth->webhook.config = config;
    cgw_config_unref(auth->config);
    auth->config = cgw_config_ref(config);
}

static void read_event(cgw_auth *auth, cgw_event *event)
{
    cgw_auth_event *question = (cgw_auth_event *)event;
    const cgw_main_event *from_main = (cgw_main_event *)event;
    if (event->type == CGW_MAIN_EVENT) {
        if (from_main->kind == CGW_EVENT_CONFIG)
            reconfigure(auth, from_main->config);
        auth->stopping |= from_main->kind == CGW_EVENT_STOP;
        cgw_event_free(event);
    } else if (question->kind == CGW_EVENT_AUTHORIZE) {
        cgw_webhook_ask(&auth->webhook, question);
    } else {
        cgw_verifier_verify(&auth->verifier, question);
    }
}

static void *run(void *argument)
{
    cgw_auth *auth = argument;
    pthread_setname_np(pthread_self(), "cgw-auth");
    for (int wait_ms = 0; !auth->stopping;) {
        curl_multi_poll(auth->multi, NULL, 0, wait_ms, NULL);
        cgw_turn_begin("auth", cgw_clock_ms());
        CGW_MAILBOX_EACH (event, auth->ipc->auth)
            read_event(auth, event);
        cgw_verifier_tick(&auth->verifier);
        cgw_webhook_tick(&auth->webhook);
        cgw_calls_run(auth->multi);
        wait_ms = cgw_verifier_has_work(&auth->verifier) ? 0 : CGW_TURN_WAIT_MS;
        cgw_turn_end(cgw_clock_ms(), auth->stopping ? CGW_TURN_NO_LIMIT : CGW_TURN_WAIT_MS);
    }
    return NULL;
}

static void wake(void *multi)
{
    curl_multi_wakeup(multi);
}

static bool start(cgw_auth *auth, cgw_error *err)
{
    if (!auth->multi)
        return cgw_fail(err, "cannot start libcurl");
    if (!cgw_verifier_configure(&auth->verifier, &auth->config->auth, err))
        return false;
    cgw_mailbox_on_wake(auth->ipc->auth, wake, auth->multi);
    errno = pthread_create(&auth->thread, NULL, run, auth);
    auth->started = errno == 0;
    return auth->started || cgw_fail(err, "cannot start the auth thread: %m");
}

cgw_auth *cgw_auth_start(cgw_config *config, cgw_ipc *ipc, cgw_error *err)
{
    cgw_auth *auth = CGW_NEW(cgw_auth);
    auth->ipc = ipc;
    auth->config = cgw_config_ref(config);
    auth->multi = curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK ? curl_multi_init() : NULL;
    cgw_verifier_init(&auth->verifier, ipc, auth->multi);
    cgw_webhook_init(&auth->webhook, ipc, auth->multi, config);
    if (start(auth, err))
        return auth;
    cgw_auth_stop(auth);
    return NULL;
}

void cgw_auth_stop(cgw_auth *auth)
{
    if (!auth)
        return;
    if (auth->started) {
        cgw_mailbox_post(auth->ipc->auth, CGW_NEW_MAIN_EVENT(CGW_EVENT_STOP));
        pthread_join(auth->thread, NULL);
    }
    cgw_mailbox_on_wake(auth->ipc->auth, NULL, NULL);
    cgw_webhook_free(&auth->webhook);
    cgw_verifier_free(&auth->verifier);
    curl_multi_cleanup(auth->multi);
    curl_global_cleanup();
    cgw_config_unref(auth->config);
    free(auth);
}
