/* content.h: a topic's content: its body, and the headers that describe it, each as "NAME: VALUE\n". Pure;
 * any thread. */
#pragma once

#include "config/config.h"
#include "ipc/output.h"

/* Of the JSON in Cometgw-Headers. Servers refuse a long head, and the delivery would then never get through.
 */
enum { CGW_WEBSUB_PROPERTIES_MAX = 2048 };

#define CGW_WEBSUB_NO_TOPIC ((cgw_status){404, "no route has this topic"})

/* Whether it is a pattern, or a channel that somebody may subscribe to. `channel` is any text. */
bool cgw_websub_has_topic(const cgw_config *config, const char *channel);
/* Names the hub, and the topic of a channel or pattern. */
void cgw_websub_add_links(cgw_buf *out, const cgw_config *config, const char *channel);
/* Its type and encoding, and what else the gateway knows of it. */
void cgw_websub_describe(cgw_buf *out, const cgw_message *message);
/* A cgw_encoder: the body as its publisher sent it, in one piece. */
void cgw_websub_encode(cgw_output *out, cgw_message *message);
