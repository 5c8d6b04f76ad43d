/* session_search.h: what an operator asks of the list of sessions. It travels to each worker, and to other
 * gateways, as a JSON object of strings: the parameters of GET /api/sessions.
 *
 * Pages follow each other by position, not by number, so a worker reports one page however deep it lies. A
 * position is a session's place in the order that was asked for. Positions compare as bytes, or as their
 * hex, whichever worker made them. */
#pragma once

#include <netinet/in.h>

#include "base/buf.h"
#include "base/error.h"

enum { CGW_SEARCH_LIMIT_MAX = 100, CGW_SORT_KEY_BYTES = 32 };

extern const char *const cgw_search_parameters[]; /* ends with NULL */

typedef enum {
    CGW_SORT_BEGAN,
    CGW_SORT_USER,
    CGW_SORT_ADDRESS,
    CGW_SORT_TRANSPORT,
    CGW_SORT_QUEUED,
    CGW_SORT_SUBSCRIPTIONS,
} cgw_session_sort;

/* Numbers are big-endian. In a descending order every bit is inverted. */
typedef struct {
    unsigned char key[CGW_SORT_KEY_BYTES], began[8], handle[8];
} cgw_session_position;

typedef struct {
    char *user, *channel, *address; /* NULL takes any */
    bool is_whole_channel, is_whole_address;
    cgw_session_sort sort;
    bool descending;
    size_t limit; /* 0 if none was given */
    bool has_after;
    cgw_session_position after;
} cgw_session_search;

/* Text that is no JSON object finds all. Free `search` whatever the result. */
bool cgw_session_search_parse(cgw_session_search *search, const char *json, cgw_error *err);
void cgw_session_search_free(cgw_session_search *search);

/* `user` is NULL for an anonymous session. */
bool cgw_session_search_takes_user(const cgw_session_search *search, const char *user);
bool cgw_session_search_takes_address(const cgw_session_search *search, const struct in6_addr *address);
/* Whether the subscription's name holds the text sought, or is a pattern that takes that channel. */
bool cgw_session_search_takes_subscription(const cgw_session_search *search, const char *name);

void cgw_session_position_write(cgw_buf *out, const cgw_session_position *position);
