/* mhd.h: libmicrohttpd ("the library"), which parses HTTP/1.1, runs TLS and writes responses. Only this
 * module, fast_path.c and mhd_private.c call it, and this one keeps to what its manual and its header
 * document. A daemon, with its connections, belongs to one worker. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/text.h"
#include "config/config.h"

typedef struct MHD_Daemon cgw_mhd_daemon;
typedef struct MHD_Connection cgw_mhd_connection;
typedef struct MHD_Response cgw_response;
typedef struct MHD_UpgradeResponseHandle cgw_mhd_upgrade;
struct cgw_connection;
struct gnutls_session_int;

typedef enum { CGW_PART_HEAD, CGW_PART_BODY, CGW_PART_END } cgw_request_part;

/* What a daemon reports about each of its connections. */
typedef struct {
    /* During cgw_mhd_add, or in the next run. */
    void (*started)(struct cgw_connection *connection, cgw_mhd_connection *mhd);
    /* A request's head, each piece of its body, and then its end. False closes the connection. */
    bool (*request)(struct cgw_connection *connection, cgw_request_part part, const char *method,
                    const char *path, cgw_text body);
    void (*completed)(struct cgw_connection *connection, bool is_answered);
    void (*closed)(struct cgw_connection *connection);
} cgw_mhd_handlers;

/* Of the library that is loaded, which may be newer than the one that the gateway was built with. */
const char *cgw_mhd_version(void);

/* A daemon with no thread and no listening socket. Each connection gets a memory pool of `pool_size` for its
 * heads. `fast_flags` are those of the fast path, or 0. Borrows `handlers`. NULL on failure. */
cgw_mhd_daemon *cgw_mhd_start(const cgw_config *config, size_t pool_size, unsigned fast_flags,
                              const cgw_mhd_handlers *handlers);
/* No connection may be suspended. */
void cgw_mhd_stop(cgw_mhd_daemon *daemon);
/* A descriptor that is readable while the daemon should run. */
int cgw_mhd_descriptor(cgw_mhd_daemon *daemon);
void cgw_mhd_run(cgw_mhd_daemon *daemon);
/* Whether it should run again without waiting for its descriptor. */
bool cgw_mhd_has_work(cgw_mhd_daemon *daemon);
/* Takes `fd`, even on failure. */
bool cgw_mhd_add(cgw_mhd_daemon *daemon, int fd, struct cgw_connection *connection);

/* From `request` or a cgw_body_reader only. The daemon must run after a resume. */
void cgw_mhd_suspend(cgw_mhd_connection *mhd);
void cgw_mhd_resume(cgw_mhd_connection *mhd);
/* Of a TLS daemon's connection. */
struct gnutls_session_int *cgw_mhd_tls_session(cgw_mhd_connection *mhd);
/* 0 is none. */
void cgw_mhd_set_timeout(cgw_mhd_connection *mhd, unsigned seconds);

/* The current request. Its texts last until it is completed; a value that is absent is NULL. */
typedef enum { CGW_HEADER = 1, CGW_COOKIE = 2, CGW_QUERY = 8 } cgw_value_kind;
typedef void cgw_value_visitor(void *context, cgw_text name, cgw_text value);
const char *cgw_mhd_value(cgw_mhd_connection *mhd, cgw_value_kind kind, const char *name);
void cgw_mhd_each_value(cgw_mhd_connection *mhd, cgw_value_kind kind, cgw_value_visitor *visit,
                        void *context);
size_t cgw_mhd_head_size(cgw_mhd_connection *mhd);

/* Returns how many bytes it copied, or one of these. */
typedef ssize_t cgw_body_reader(void *context, uint64_t position, char *to, size_t room);
enum { CGW_BODY_END = -1, CGW_BODY_FAILED = -2 };
#define CGW_SIZE_UNKNOWN UINT64_MAX

/* Called once a 101 response is written. `fd` stays the library's; with TLS it is a relay of the cleartext.
 * `early` is what the client sent after its request. */
typedef void cgw_upgrade_handler(void *context, cgw_mhd_connection *mhd, void *unused, const char *early,
                                 size_t early_len, int fd, cgw_mhd_upgrade *upgrade);

/* Each is NULL if the library cannot make it, and then takes nothing. The functions below accept NULL. */
cgw_response *cgw_response_of_text(cgw_text copied);
cgw_response *cgw_response_of_file(int fd, uint64_t size);
cgw_response *cgw_response_of_reader(uint64_t size, size_t block, cgw_body_reader *read, void *context,
                                     void (*free_context)(void *context));
cgw_response *cgw_response_of_upgrade(cgw_upgrade_handler *upgraded, void *context);
/* Adds nothing if `value` is NULL. */
void cgw_response_add_header(cgw_response *response, const char *name, const char *value);
/* Takes `response`. From `request`, or on a suspended connection. */
bool cgw_mhd_respond(cgw_mhd_connection *mhd, int status, cgw_response *response);
/* The library then writes what it still relays, and completes the request. The daemon must run. */
void cgw_mhd_end_upgrade(cgw_mhd_upgrade *upgrade);
