#include "revocation/keeper.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/turn.h"
#include "ipc/cluster_events.h"
#include "ipc/main_threads.h"
#include "revocation/file.h"
#include "revocation/list.h"

#define NOT_STORED                                                                                          \
    ((cgw_status){503, "it is in force, but could not be stored, so a restart would undo it; the log says " \
                       "why, and the gateway keeps trying"})

/* A request that has been carried out, and whose answer waits for the disk. */
typedef struct {
    cgw_mailbox *asker;
    cgw_revocation_answer *answer;
} owed_answer;

struct cgw_keeper {
    cgw_ipc *ipc;
    cgw_config *config;
    cgw_revocation_list list;
    cgw_revocation_changes untold;   /* to the workers */
    cgw_shared_revocations unshared; /* with the fleet */
    cgw_map unstored, unremoved;     /* revocations, by key */
    owed_answer *owed;
    size_t owed_count;
    int wake_fd;
    pthread_t thread;
    bool started, stopping;
};

/* Takes `revocation`. */
static void tell_later(cgw_keeper *self, cgw_revocation *revocation)
{
    self->untold.at = cgw_grow(self->untold.at, self->untold.count, sizeof(cgw_revocation *));
    self->untold.at[self->untold.count++] = revocation;
}

static void share_later(cgw_keeper *self, cgw_revocation *revocation, bool is_forgotten)
{
    if (!self->config->cluster.topic)
        return;
    if (self->unshared.are_forgotten != is_forgotten)
        cgw_shared_revocations_post(&self->unshared, self->ipc->router);
    self->unshared.are_forgotten = is_forgotten;
    cgw_shared_revocations_add(&self->unshared, revocation);
}

static void note_in(cgw_map *map, cgw_revocation *revocation)
{
    cgw_revocation_unref(cgw_map_remove(map, revocation->key));
    cgw_map_put(map, revocation->key, cgw_revocation_ref(revocation));
}

static void empty(cgw_map *map)
{
    CGW_MAP_EACH (cgw_revocation, each, map)
        cgw_revocation_unref(each);
    cgw_map_free(map);
}

static void changed(cgw_revocation_list *list, cgw_revocation *revocation)
{
    cgw_keeper *self = CGW_OWNER(list, cgw_keeper, list);
    tell_later(self, cgw_revocation_ref(revocation));
    share_later(self, revocation, false);
    note_in(&self->unstored, revocation);
}

static void forgotten(cgw_revocation_list *list, cgw_revocation *revocation)
{
    cgw_keeper *self = CGW_OWNER(list, cgw_keeper, list);
    cgw_revocation lifted = *revocation;
    lifted.is_lifted = true;
    tell_later(self, cgw_revocation_new(lifted));
    cgw_revocation_unref(cgw_map_remove(&self->unstored, revocation->key));
    share_later(self, revocation, true);
    note_in(&self->unremoved, revocation);
}

static void tell_workers(cgw_keeper *self)
{
    size_t count = self->untold.count;
    for (unsigned worker = 0; count && worker < self->ipc->worker_count; worker++) {
        cgw_revocation **copy = cgw_resize(NULL, count, sizeof(cgw_revocation *));
        for (size_t i = 0; i < count; i++)
            copy[i] = cgw_revocation_ref(self->untold.at[i]);
        cgw_mailbox_post(self->ipc->revocation_changes[worker], CGW_NEW_REVOCATION_CHANGES(copy, count));
    }
    cgw_revocation_changes_clear(&self->untold.head);
    self->untold = (cgw_revocation_changes){0};
    cgw_shared_revocations_post(&self->unshared, self->ipc->router);
    cgw_stats.revocations = (int64_t)self->list.listed_count;
}

/* A row that could not be removed does no harm: after a restart it is the first to give way again. */
static bool store(cgw_keeper *self)
{
    const char *data_dir = self->config->data_dir;
    cgw_error err;
    bool stored = !data_dir || !self->unstored.count ||
                  cgw_revocation_file_write(data_dir, &self->unremoved, &self->unstored, &err);
    empty(&self->unremoved);
    if (stored)
        empty(&self->unstored);
    else
        cgw_log(CGW_LOG_ERROR, "%s; a restart would undo %u revocations or lifts", err.text,
                self->unstored.count);
    cgw_stats.revocations_unstored = self->unstored.count;
    return stored;
}

static void send_answers(cgw_keeper *self, bool is_stored)
{
    for (size_t i = 0; i < self->owed_count; i++) {
        if (!is_stored)
            self->owed[i].answer->status = NOT_STORED;
        cgw_mailbox_post(self->owed[i].asker, &self->owed[i].answer->head);
    }
    free(self->owed);
    self->owed = NULL;
    self->owed_count = 0;
}

static void record(cgw_keeper *self, const cgw_revocation_request *request, const cgw_revocation *revocation,
                   const char *json)
{
    const char *action = revocation->is_lifted            ? "lift"
                         : request->revocation->is_logout ? "logout"
                                                          : "revoke";
    CGW_AUTO_FREE char *more = cgw_format(",\"revocation\":%s", json);
    cgw_log(request->revocation->is_logout ? CGW_LOG_DEBUG : CGW_LOG_INFO, "%s: %s", action, json);
    cgw_audit_record(
        self->ipc->audit, cgw_audit_outputs(self->config), cgw_clock_wall_ms(),
        &(cgw_audit_event){CGW_AUDIT_OPERATOR,
                           .user = revocation->kind == CGW_REVOKE_USER ? revocation->value : NULL,
                           .address = &request->address, .action = action, .more = more});
}

static void owe(cgw_keeper *self, cgw_mailbox *asker, cgw_event *answer)
{
    self->owed = cgw_grow(self->owed, self->owed_count, sizeof *self->owed);
    self->owed[self->owed_count++] = (owed_answer){asker, (cgw_revocation_answer *)answer};
}

static void change(cgw_keeper *self, const cgw_revocation_request *request)
{
    size_t changes_before = self->untold.count;
    cgw_status status = request->kind == CGW_EVENT_LIFT
                            ? cgw_revocation_list_lift(&self->list, request->revocation)
                            : cgw_revocation_list_revoke(&self->list, request->revocation);
    if (status.code) {
        cgw_count(&cgw_stats.revocations_refused, request->kind == CGW_EVENT_REVOKE);
        cgw_mailbox_post(request->asker, CGW_NEW_REVOCATION_ANSWER(request->id, status));
        return;
    }
    const cgw_revocation *result = cgw_revocation_list_find(&self->list, request->revocation->key);
    cgw_buf json = {0};
    cgw_buf_putc(&json, '{');
    cgw_revocation_describe(result, &json);
    cgw_buf_putc(&json, '}');
    if (self->untold.count > changes_before)
        record(self, request, result, cgw_buf_string(&json));
    owe(self, request->asker, CGW_NEW_REVOCATION_ANSWER(request->id, CGW_OK, cgw_buf_take(&json)));
}

static void merge(cgw_keeper *self, const cgw_shared_revocations *from_peers)
{
    for (size_t i = 0; i < from_peers->count; i++)
        cgw_revocation_list_merge(&self->list, from_peers->at[i]);
    cgw_revocation_list_trim(&self->list);
    if (from_peers->id)
        owe(self, self->ipc->router, CGW_NEW_REVOCATION_ANSWER(from_peers->id));
}

static void send_page(cgw_keeper *self, const cgw_revocation_request *request)
{
    cgw_buf json = {0};
    cgw_revocation_list_describe(&self->list, request->search, request->offset, request->limit, &json);
    cgw_mailbox_post(request->asker, CGW_NEW_REVOCATION_ANSWER(request->id, CGW_OK, cgw_buf_take(&json)));
}

static void configure(cgw_keeper *self, cgw_config *config)
{
    cgw_config_unref(self->config);
    self->config = cgw_config_ref(config);
    self->list.limit = config->limits.revocations;
}

static void read_event(cgw_keeper *self, const cgw_event *event)
{
    const cgw_main_event *from_main = (const void *)event;
    const cgw_revocation_request *request = (const void *)event;
    cgw_revocation_list_advance(&self->list, cgw_clock_wall_ms());
    if (event->type == CGW_MAIN_EVENT && from_main->kind == CGW_EVENT_CONFIG)
        configure(self, from_main->config);
    else if (event->type == CGW_MAIN_EVENT)
        self->stopping = true;
    else if (event->type == CGW_SHARED_REVOCATIONS)
        merge(self, (const void *)event);
    else if (request->kind == CGW_EVENT_LIST)
        send_page(self, request);
    else if (request->kind == CGW_EVENT_EXTEND)
        cgw_revocation_list_extend(&self->list, request->revocation);
    else
        change(self, request);
}

/* The workers hear first, so that they need not wait for the disk. A turn's changes share one commit. */
static void *run(void *argument)
{
    cgw_keeper *self = argument;
    pthread_setname_np(pthread_self(), "cgw-revocations");
    for (int wait_ms = 0; !self->stopping; wait_ms = CGW_TURN_WAIT_MS) {
        poll(&(struct pollfd){self->wake_fd, POLLIN}, 1, wait_ms);
        eventfd_read(self->wake_fd, &(eventfd_t){0});
        cgw_turn_begin("revocations", cgw_clock_ms());
        cgw_revocation_list_advance(&self->list, cgw_clock_wall_ms());
        CGW_MAILBOX_EACH (event, self->ipc->revocations) {
            read_event(self, event);
            cgw_event_free(event);
        }
        tell_workers(self);
        send_answers(self, store(self));
        cgw_turn_end(cgw_clock_ms(), self->stopping ? CGW_TURN_NO_LIMIT : CGW_TURN_WAIT_MS);
    }
    return NULL;
}

static void wake(void *reader)
{
    eventfd_write(((const cgw_keeper *)reader)->wake_fd, 1);
}

static void take_stored(void *list, cgw_revocation *revocation)
{
    cgw_revocation_list_merge(list, revocation);
}

static bool start(cgw_keeper *self, cgw_error *err)
{
    const char *data_dir = self->config->data_dir;
    cgw_revocation_list_advance(&self->list, cgw_clock_wall_ms());
    bool is_read = !data_dir || cgw_revocation_file_read(data_dir, take_stored, &self->list, err);
    empty(&self->unstored);
    tell_workers(self);
    if (!is_read)
        return false;
    self->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    int fault = self->wake_fd < 0 ? errno : pthread_create(&self->thread, NULL, run, self);
    if (fault)
        return cgw_fail(err, "cannot start the thread for revocations: %s", strerror(fault));
    self->started = true;
    cgw_mailbox_on_wake(self->ipc->revocations, wake, self);
    return true;
}

cgw_keeper *cgw_keeper_start(cgw_config *config, cgw_ipc *ipc, cgw_error *err)
{
    cgw_keeper *self = CGW_NEW(cgw_keeper);
    *self = (cgw_keeper){ipc, .list = {changed, forgotten}, .wake_fd = -1};
    cgw_revocation_list_init(&self->list);
    configure(self, config);
    if (start(self, err))
        return self;
    cgw_keeper_stop(self);
    return NULL;
}

void cgw_keeper_stop(cgw_keeper *keeper)
{
    if (!keeper)
        return;
    if (keeper->started) {
        cgw_mailbox_post(keeper->ipc->revocations, CGW_NEW_MAIN_EVENT(CGW_EVENT_STOP));
        pthread_join(keeper->thread, NULL);
        cgw_mailbox_on_wake(keeper->ipc->revocations, NULL, NULL);
    }
    if (keeper->wake_fd >= 0)
        close(keeper->wake_fd);
    empty(&keeper->unstored);
    cgw_revocation_list_free(&keeper->list);
    cgw_config_unref(keeper->config);
    free(keeper);
}
