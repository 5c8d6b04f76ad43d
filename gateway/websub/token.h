/* token.h: the last segment of a callback URL, and the secret that goes with it. Both are derived from
 * websub.feeds.secret, so they are the same after a restart, and on each gateway that has that. A token is
 * the feed's id, a keyed hash of its hub and topic, and a plain hash of the topic. Pure; any thread. */
#pragma once

#include "ipc/web_feeds.h"

enum { CGW_HUB_SECRET_LEN = 64 };

/* `base` is websub.url. */
cgw_web_feed_key cgw_token_feed_key(const char *secret, const char *base, const char *channel,
                                    const char *url);
void cgw_token_feed_id(const cgw_web_feed_key *key, char id[CGW_WEB_FEED_ID_LEN + 1]);
void cgw_token_make(const cgw_web_feed_key *key, const char *hub, const char *topic,
                    char token[CGW_CALLBACK_TOKEN_LEN + 1]);
void cgw_token_secret(const cgw_web_feed_key *key, const char *token, char secret[CGW_HUB_SECRET_LEN + 1]);
/* Whether `token` was made for `topic`, which is any bytes. */
bool cgw_token_is_for(const char *token, cgw_text topic);
