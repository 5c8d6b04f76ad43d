/* cpus.h: how many CPUs this process may use, which is the default of `workers`. */
#pragma once

/* By affinity and cgroup quota, from 1 to CGW_WORKERS_MAX. Measured once, so that a reload sees no change. */
int cgw_cpus_usable(void);
/* The tightest quota, in whole CPUs rounded up, on `group` and those above it, in the cgroup tree of either
 * version that is mounted at `root`. INT_MAX if there is none. */
int cgw_cpus_quota(const char *root, const char *group);
