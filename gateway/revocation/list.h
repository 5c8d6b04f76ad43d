/* list.h: the gateway's revocations. One that has expired or was lifted is no longer listed, but is kept
 * until another needs its place: so a token that outlives its revocation is still refused, and a merge cannot
 * bring back what was lifted. It has no I/O and no clock. The keeper's thread only. */
#pragma once

#include "access/revocation.h"
#include "base/list.h"
#include "base/map.h"
#include "base/timer.h"
#include "ipc/status.h"

/* How long a revocation is listed after it was made, or after its `until`, unless a token extends that. */
enum { CGW_REVOCATION_LIFE_MS = 24 * 3600 * 1000 };

typedef struct cgw_revocation_list {
    /* Its owner sets these. Each is lent the revocation. */
    void (*changed)(struct cgw_revocation_list *list, cgw_revocation *revocation);
    void (*forgotten)(struct cgw_revocation_list *list, cgw_revocation *revocation);
    int64_t limit;

    size_t listed_count;
    /* Private. */
    int64_t now_ms;
    cgw_map entries;                             /* by key */
    cgw_list listed, unlisted_logouts, unlisted; /* each has the oldest change first */
    cgw_timers expiries;
} cgw_revocation_list;

void cgw_revocation_list_init(cgw_revocation_list *list);
void cgw_revocation_list_free(cgw_revocation_list *list);
/* Sets the time, since 1970, for the calls that follow. */
void cgw_revocation_list_advance(cgw_revocation_list *list, int64_t now_ms);

/* Takes a revocation from elsewhere, unless a later one has its key. The limit does not apply. */
void cgw_revocation_list_merge(cgw_revocation_list *list, cgw_revocation *revocation);
/* Forgets those that are no longer listed, as far as the list is over its limit. */
void cgw_revocation_list_trim(cgw_revocation_list *list);
/* The one with that key, listed or not; or NULL. It is lent until the next change. */
cgw_revocation *cgw_revocation_list_find(const cgw_revocation_list *list, cgw_text key);

/* These three do what ipc/revocation_events.h asks. A repeat never refuses less than before. */
cgw_status cgw_revocation_list_revoke(cgw_revocation_list *list, const cgw_revocation *wanted);
cgw_status cgw_revocation_list_lift(cgw_revocation_list *list, const cgw_revocation *wanted);
void cgw_revocation_list_extend(cgw_revocation_list *list, const cgw_revocation *wanted);

/* Appends {"revocations": [...], "matched": N}: a page of the listed ones whose value holds `search`. */
void cgw_revocation_list_describe(const cgw_revocation_list *list, const char *search, int64_t offset,
                                  int64_t limit, cgw_buf *json);
