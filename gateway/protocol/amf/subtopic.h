/* subtopic.h: a destination and a subtopic as a channel, and back. The destination `feed` with the subtopic
 * `a.b` is the channel /feed/a/b. A byte that no channel holds is written ~XX, as for an address. Pure; any
 * thread. */
#pragma once

#include "base/buf.h"
#include "mapping/channel.h"

/* Appends a *selection*: the channel, but with each * of the subtopic kept as a segment. Both texts are any
 * bytes, and `subtopic` may be empty. False if either is malformed, or the result too long. */
bool cgw_amf_selection(cgw_buf *out, cgw_text destination, cgw_text subtopic);
/* The channel or pattern to subscribe to. It may take more than the selection does. */
void cgw_amf_selection_name(const char *selection, char name[CGW_CHANNEL_MAX + 2]);
/* As in BlazeDS, a * is one segment, but the last is one or more. */
bool cgw_amf_selection_takes(const char *selection, const char *channel);

/* `subtopic` stays empty if the channel has one segment. */
void cgw_amf_split_channel(const char *channel, cgw_buf *destination, cgw_buf *subtopic);
