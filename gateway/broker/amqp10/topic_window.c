#include "broker/amqp10/topic_window.h"

enum { LEAST_CREDIT = 64 };

static int size_of(const cgw_topic_window *self)
{
    return LEAST_CREDIT + (int)(CGW_TOPIC_WINDOW_BYTES / (self->typical_size + CGW_TOPIC_MESSAGE_OVERHEAD));
}

static void grant(cgw_topic_window *self, cgw_link *receiver, int credit)
{
    pn_link_flow(receiver->pn, credit);
    self->granted += (uint64_t)credit;
}

void cgw_topic_window_open(cgw_topic_window *window, cgw_link *receiver)
{
    *window = (cgw_topic_window){.changed = window->changed};
    grant(window, receiver, size_of(window));
    window->unproven = window->granted;
}

void cgw_topic_window_count(cgw_topic_window *window, size_t size)
{
    window->typical_size = (window->typical_size * 7 + size) / 8;
    if (window->received++ != window->unproven)
        return;
    if (window->marker.pn)
        window->overrun = true;
    else
        window->unproven = window->granted;
    window->changed(window, true);
}

/* Classic may queue more than it has credit for, so what it discarded can lie anywhere before the marker. */
static void end_marker(cgw_topic_window *self, bool answered)
{
    bool overrun = self->overrun;
    self->overrun = false;
    cgw_link_end(&self->marker, false);
    if (answered || overrun)
        self->unproven = self->granted;
    self->changed(self, overrun);
}

/* Classic answers most frames ahead of the messages that it has queued for the connection, but answers a
 * drain behind them. So a drain on a spare link, which selects nothing, marks where the broker read the new
 * credit. */
static void marker_opened(cgw_link *marker)
{
    pn_link_drain(marker->pn, 1);
}

static void marker_moved(cgw_link *marker, pn_delivery_t *delivery)
{
    (void)delivery;
    if (pn_link_get_drain(marker->pn) && !pn_link_draining(marker->pn))
        end_marker(marker->owner, true);
}

static void marker_lost(cgw_link *marker, pn_condition_t *why)
{
    (void)why;
    end_marker(marker->owner, false);
}

void cgw_topic_window_top_up(cgw_topic_window *window, cgw_sessions *sessions, cgw_link *receiver)
{
    int size = size_of(window);
    int credit = (int)(window->granted - window->received);
    if (window->marker.pn || credit > size / 4 * 3)
        return;
    grant(window, receiver, size - credit);
    cgw_link_plan plan = {
        window, {marker_opened, marker_moved, marker_lost}, .beside = receiver, .selector = "1 = 0"};
    plan.address = pn_terminus_get_address(pn_link_source(receiver->pn));
    cgw_link_open(&window->marker, sessions, plan);
}
