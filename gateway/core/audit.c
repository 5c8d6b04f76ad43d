#include "core/audit.h"

#include "core/mask.h"

/* What an event counts toward CGW_TURN_WORK. */
enum { EVENT_WORK = 4 };

static unsigned outputs_of(const cgw_session_manager *manager)
{
    return cgw_audit_outputs(manager->config);
}

static void record_masked(const cgw_session_manager *manager, const cgw_session *session, unsigned outputs,
                          cgw_audit_event event)
{
    CGW_AUTO_FREE char *channel = cgw_mask_ids(session, event.channel);
    event.channel = channel ? channel : event.channel;
    cgw_audit_record(manager->ipc->audit, outputs, manager->now->wall_ms, &event);
}

static void record(const cgw_session *session, unsigned outputs, cgw_audit_event event)
{
    if (!outputs && !event.readers_change)
        return;
    event.session = session->handle;
    event.user = session->identity ? session->identity->user : NULL;
    event.address = event.address ? event.address : &session->address;
    session->manager->work += EVENT_WORK;
    record_masked(session->manager, session, outputs, event);
}

void cgw_audit_session(cgw_session *session)
{
    unsigned untold = outputs_of(session->manager) & ~session->audited;
    session->audited |= untold;
    record(session, untold,
           (cgw_audit_event){CGW_AUDIT_STARTED, .transport = cgw_transport_labels[session->transport]});
}

void cgw_audit_session_ended(cgw_session *session, cgw_end_reason reason)
{
    record(session, outputs_of(session->manager) & session->audited,
           (cgw_audit_event){CGW_AUDIT_ENDED, .status.reason = cgw_end_labels[reason]});
}

void cgw_audit_subscribed(cgw_session *session, const char *name, unsigned char *audited)
{
    unsigned untold = session->audited & ~*audited;
    if (!untold || strcmp(name, CGW_NOTICE_CHANNEL) == 0)
        return;
    record(session, outputs_of(session->manager) & untold,
           (cgw_audit_event){CGW_AUDIT_SUBSCRIBED, .channel = name, .readers_change = !*audited});
    *audited |= untold;
}

void cgw_audit_unsubscribed(cgw_session *session, const char *name, unsigned char *audited,
                            const char *reason)
{
    if (*audited)
        record(session, outputs_of(session->manager) & *audited,
               (cgw_audit_event){CGW_AUDIT_UNSUBSCRIBED, .channel = name, .status.reason = reason,
                                 .readers_change = -1});
    *audited = 0;
}

void cgw_audit_operator_ends(cgw_session *session, const struct in6_addr *operator_address)
{
    record(session, outputs_of(session->manager),
           (cgw_audit_event){CGW_AUDIT_OPERATOR, .address = operator_address, .action = "end"});
}

cgw_status cgw_audit_refusal(cgw_session_manager *manager, const cgw_refusal *refusal)
{
    if (!refusal->status.code || !outputs_of(manager))
        return refusal->status;
    cgw_audit_event event = {
        CGW_AUDIT_REFUSED,           .user = refusal->identity ? refusal->identity->user : NULL,
        .address = refusal->address, .action = refusal->action,
        .channel = refusal->channel, .status = refusal->status};
    if (refusal->session)
        record(refusal->session, outputs_of(manager), event);
    else
        record_masked(manager, NULL, outputs_of(manager), event);
    return refusal->status;
}
