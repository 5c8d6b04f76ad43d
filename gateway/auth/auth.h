/* auth.h: the thread that verifies tokens, fetches keys and calls the webhook. It reads `post->auth`. */
#pragma once

#include "post/post.h"

typedef struct cgw_auth cgw_auth;

/* Holds `config`, and returns without waiting for keys. On failure returns NULL and fills `err`. */
cgw_auth *cgw_auth_start(cgw_config *config, cgw_post *post, cgw_error *err);
/* Drops the calls in flight, and joins the thread. Accepts NULL. */
void cgw_auth_stop(cgw_auth *auth);
