#include "protocol/websub/fleet.h"

#include <inttypes.h>

#include "base/json.h"
#include "ipc/worker_admin.h"

bool cgw_hub_ask_fleet(cgw_hub_subscription *self)
{
    cgw_host *host = self->hub->host;
    if (!cgw_hub_config(self->hub)->cluster.topic)
        return false;
    char *question = cgw_format("%s %" PRId64, self->terms->key, self->verified_ms);
    cgw_mailbox_post(host->ipc->router,
                     CGW_NEW_FLEET_EVENT(CGW_FLEET_HAND_OVER, cgw_hub_subscription_await(self), question,
                                         .worker = host->worker));
    return true;
}

/* Only the older of two gives way, so two gateways that ask at once cannot both end it. */
void cgw_hub_hand_over(cgw_hub *hub, const cgw_fleet_event *question)
{
    size_t key_len = strcspn(question->text, " ");
    cgw_hub_subscription *found = cgw_map_get(&hub->verified, (cgw_text){question->text, key_len});
    cgw_buf report = {0};
    if (found && found->verified_ms < strtoll(question->text + key_len, NULL, 10)) {
        cgw_buf_puts(&report, "{\"cursors\":");
        cgw_json_quote(&report, cgw_buf_text(&found->cursors));
        cgw_buf_printf(&report, ",\"first\":%s,\"gap\":%s}", found->is_first ? "true" : "false",
                       found->has_gap ? "true" : "false");
        cgw_hub_subscription_log(found, CGW_LOG_INFO, "has been renewed or ended on another gateway");
        cgw_hub_subscription_end(found, CGW_END_DISCONNECTED);
    } else {
        cgw_buf_puts(&report, "null");
    }
    cgw_mailbox_post(hub->host->ipc->router,
                     CGW_NEW_ADMIN_EVENT(CGW_EVENT_REPORT, question->id, cgw_buf_take(&report)));
}

/* If several had it, as after a split of the fleet, only one's cursors count, so there may be a gap. */
bool cgw_hub_take_over(cgw_hub_subscription *self, cgw_text answer)
{
    size_t count = 0;
    cgw_text peer, report;
    for (cgw_json_walk peers = {cgw_json_member(answer, "answers")}; cgw_json_next_element(&peers, &peer);) {
        for (cgw_json_walk reports = {cgw_json_member(peer, "reports")};
             cgw_json_next_element(&reports, &report);) {
            if (!cgw_json_is_object(report))
                continue;
            self->has_gap |= count++ || cgw_text_is(cgw_json_member(report, "gap"), "true");
            self->is_first = cgw_text_is(cgw_json_member(report, "first"), "true");
            self->cursors.len = 0;
            cgw_json_unquote(&self->cursors, cgw_json_member(report, "cursors"));
        }
    }
    return count > 0;
}
