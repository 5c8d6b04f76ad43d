/* fast_path.h: the savings in CPU and memory that rest on libmicrohttpd's source, and not on its manual.
 * docs/architecture.md lists them. The fast path is on only for a version that it was tested with. While it
 * is off the functions here decline, and their callers take the documented way. Worker threads call it. */
#pragma once

#include "http/peek.h"
#include "http/upgraded_io.h"

/* The flags that it needs in a daemon of this version. 0 if it was not tested with the version. */
unsigned cgw_fast_path_flags(const char *version);
/* Start-up only. The flags for the library that is loaded, or 0 for off. Logs which it is, and why. */
unsigned cgw_fast_path_choose(const cgw_config *config);

/* Only while the fast path is on: reads a NEW or parked connection, and looks at all that it has read. */
cgw_peek cgw_fast_path_peek(cgw_connection *connection);
/* Notes the request that the library is about to read. Returns the pool that it needs, or SIZE_MAX. */
size_t cgw_fast_path_expect(cgw_connection *connection, const cgw_peek *peek);
/* From the library's `started`: gives it what was read, and the TLS session. */
void cgw_fast_path_start(cgw_connection *connection);

/* After the run in which its request ended: suspends a connection, so that we see its next request first. */
void cgw_fast_path_park(cgw_connection *connection);
/* A parked connection has input, or its peer has left. It may come out NEW, if its request needs a larger
 * pool. Returns what it saw. */
cgw_peek cgw_fast_path_unpark(cgw_connection *connection);
/* From the library's `closed`: a lingering close, if the peer was refused in the middle of a request. */
void cgw_fast_path_linger(cgw_connection *connection);

/* A response that the library writes straight from the parts of `body`, and then frees it. NULL if it
 * declines. */
cgw_response *cgw_fast_path_scatter(cgw_body *body);
/* Before a response whose body is not empty, and is all there. Under TLS it then leaves with its head. */
void cgw_fast_path_begin_body(cgw_connection *connection);
/* Readies the response of an event stream for the next function. Accepts a NULL response. */
void cgw_fast_path_begin_stream(const cgw_connection *connection, cgw_response *response);
/* Whether events may now be written to the stream's socket, past the library. */
bool cgw_fast_path_can_write_stream(const cgw_connection *connection);
/* Only while the fast path is on, and from the library's `request`: takes the socket and any TLS session for
 * a WebSocket, whose 101 the caller must write. */
cgw_upgraded_io cgw_fast_path_take_over(cgw_connection *connection);
