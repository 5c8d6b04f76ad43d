/* questions.h: an operator's questions to the whole fleet, and this gateway's answers to those of its peers.
 * Private to cluster/. */
#pragma once

#include "cluster/peer.h"

typedef struct cgw_questions cgw_questions;

cgw_questions *cgw_questions_new(cgw_cluster *cluster);
void cgw_questions_free(cgw_questions *self);
/* From the admin thread, which gets its ANSWER within CGW_FLEET_WAIT_MS. */
void cgw_questions_ask(cgw_questions *self, const cgw_fleet_event *event);
/* For a peer's records. */
void cgw_questions_read_question(cgw_questions *self, const cgw_peer *peer, cgw_record record);
void cgw_questions_read_answer(cgw_questions *self, const cgw_peer *peer, cgw_record record);
/* A worker's or the keeper's part of an answer. `json` is NULL if the keeper has failed. */
void cgw_questions_read_report(cgw_questions *self, uint64_t ticket, const char *json);
