#include "protocol/bayeux/calls.h"

#include "base/alloc.h"
#include "core/publish.h"
#include "core/subscribe.h"
#include "protocol/names.h"

void cgw_call_subscribe(cgw_session *session, const cgw_envelope *message, cgw_completion *completion)
{
    if (!cgw_names_are_valid(message->subscription)) {
        cgw_complete(completion, CGW_BAD_NAMES);
        return;
    }
    cgw_subscribe *subscribe = cgw_subscribe_new(session, completion, false);
    char name[CGW_CHANNEL_MAX + 1];
    for (cgw_names names = cgw_names_of(message->subscription); cgw_names_next(&names, name);)
        cgw_subscribe_add(subscribe, name);

    cgw_text replay = cgw_json_member(message->ext, "replay");
    cgw_text key;
    cgw_text value;
    for (cgw_json_walk walk = {replay};
         cgw_json_is_object(replay) && cgw_json_next_member(&walk, &key, &value);) {
        cgw_name_read(key, name);
        cgw_subscribe_from(subscribe, name, cgw_envelope_scalar(value));
    }
    cgw_subscribe_run(subscribe);
}

cgw_status cgw_call_unsubscribe(cgw_session *session, const cgw_envelope *message)
{
    if (!cgw_names_are_valid(message->subscription))
        return CGW_BAD_NAMES;
    char name[CGW_CHANNEL_MAX + 1];
    for (cgw_names names = cgw_names_of(message->subscription); cgw_names_next(&names, name);)
        cgw_unsubscribe(session, name);
    return CGW_OK;
}

/* Clients may send the id back as the string that they got, or as a number. */
static void settle(cgw_session *session, cgw_text data, cgw_completion *completion)
{
    static const struct {
        const char *verb;
        cgw_settlement how;
    } verbs[] = {{"accept", CGW_SETTLE_ACCEPT}, {"release", CGW_SETTLE_FAIL}, {"reject", CGW_SETTLE_REJECT}};
    for (size_t i = 0; i < CGW_COUNT(verbs); i++) {
        int64_t id = 0;
        if (cgw_json_integer(cgw_envelope_scalar(cgw_json_member(data, verbs[i].verb)), &id)) {
            cgw_settle(session, (uint64_t)id, verbs[i].how, completion);
            return;
        }
    }
    cgw_complete(completion, (cgw_status){400, "expected accept or release or reject with a delivery id"});
}

void cgw_call_publish(cgw_session *session, const cgw_envelope *message, cgw_completion *completion)
{
    char channel[CGW_CHANNEL_MAX + 1];
    cgw_name_read(message->channel, channel);
    cgw_publication publication = {channel, message->data, cgw_json_member(message->ext, "headers"),
                                   message->id, cgw_json_member(message->ext, "binary").at != NULL};
    if (strcmp(channel, CGW_NOTICE_CHANNEL) == 0)
        settle(session, message->data, completion);
    else
        cgw_publish(session, &publication, completion);
}
