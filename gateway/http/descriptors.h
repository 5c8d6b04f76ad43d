/* descriptors.h: counts the descriptors that all workers hold for clients, so that some of the process's
 * limit is always left for brokers, the admin port, reloads and the store. Take a descriptor before you open
 * it, and give it back as it closes. Any worker's thread. */
#pragma once

#include "config/config.h"

/* New clients are stopped first, so that those connected can still be served. */
typedef enum { CGW_FOR_NEW_CLIENT, CGW_FOR_SERVING } cgw_descriptor_use;

/* Before the workers are made: notes how many the process has open already. */
void cgw_descriptors_start(const cgw_config *config);
/* Follows a reload, and a change of the limit. */
void cgw_descriptors_configure(const cgw_config *config);

bool cgw_descriptors_take(int count, cgw_descriptor_use use);
void cgw_descriptors_give_back(int count);
/* Whether more than this part of what new clients may have is taken. */
bool cgw_descriptors_are_over(int percent);

/* dup() and close() that also take and give back. -1 if none is left. */
int cgw_descriptor_duplicate(int fd);
void cgw_descriptor_close(int fd);
