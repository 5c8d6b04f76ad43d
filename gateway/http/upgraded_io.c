#include "http/upgraded_io.h"

#include <errno.h>
#include <gnutls/gnutls.h>

#include "http/address_limit.h"
#include "http/linger.h"

static void keep_unsent(cgw_sender *sender, cgw_text unsent)
{
    cgw_upgraded_io *io = CGW_OWNER(sender, cgw_upgraded_io, sender);
    cgw_buf_add(&io->unsent, unsent);
    io->stalled(io);
}

static void add_to_batch(cgw_upgraded_io *io, cgw_text bytes)
{
    cgw_send_batch_make_room(io->batch, &io->sender, bytes.len);
    if (io->unsent.len)
        cgw_buf_add(&io->unsent, bytes);
    else
        cgw_send_batch_add(io->batch, &io->sender, io->fd, bytes, keep_unsent);
}

/* GnuTLS writes its records here. */
static ssize_t push_records(gnutls_transport_ptr_t io, const giovec_t *records, int count)
{
    size_t taken = 0;
    for (int i = 0; i < count; taken += records[i++].iov_len)
        add_to_batch(io, (cgw_text){records[i].iov_base, records[i].iov_len});
    return (ssize_t)taken;
}

void cgw_upgraded_io_start(cgw_upgraded_io *io, cgw_worker *worker, void (*stalled)(cgw_upgraded_io *io))
{
    io->batch = worker->batch;
    io->stalled = stalled;
    if (!io->tls)
        return;
    gnutls_transport_set_ptr2(io->tls, gnutls_transport_get_ptr(io->tls), io);
    gnutls_transport_set_vec_push_function(io->tls, push_records);
}

static void end_writing(cgw_upgraded_io *io, bool lingers)
{
    if (io->tls && lingers)
        gnutls_bye(io->tls, GNUTLS_SHUT_WR);
    cgw_send_batch_flush_for(io->batch, &io->sender);
    cgw_buf_free(&io->unsent);
}

/* The library may still have bytes to relay, which get the deadline of any other response. */
static void end_upgrade(cgw_upgraded_io *io, bool lingers)
{
    cgw_mhd_end_upgrade(io->upgrade);
    cgw_connection_set_state(io->connection, CGW_CONNECTION_WRITING);
    cgw_shard_wake(io->connection->shard);
    io->connection->request.lingers = lingers;
    if (!lingers)
        cgw_connection_abandon(io->connection);
}

void cgw_upgraded_io_close(cgw_upgraded_io *io, cgw_worker *worker, cgw_close_mode mode)
{
    bool lingers = mode == CGW_CLOSE_LINGERING;
    end_writing(io, lingers);
    if (mode == CGW_CLOSE_RESET)
        cgw_discard_unsent(cgw_upgraded_io_socket(io));
    if (io->upgrade) {
        end_upgrade(io, lingers);
        return;
    }
    if (io->tls && lingers)
        gnutls_deinit(io->tls);
    cgw_count_own(&worker->stats->connections, -1);
    if (lingers)
        cgw_linger(worker, io->fd, &io->share);
    else
        cgw_close_soon(worker, io->fd, io->tls);
    cgw_address_limit_give_back(worker, &io->share);
}

static ssize_t as_system_call(ssize_t result)
{
    if (result < 0)
        errno = gnutls_error_is_fatal((int)result) ? EIO : EAGAIN;
    return result < 0 ? -1 : result;
}

bool cgw_upgraded_io_write(cgw_upgraded_io *io, cgw_text bytes)
{
    if (!io->tls) {
        add_to_batch(io, bytes);
        return true;
    }
    /* A client may have asked for shorter records. */
    for (ssize_t sent; bytes.len; bytes = (cgw_text){bytes.at + sent, bytes.len - (size_t)sent})
        if ((sent = gnutls_record_send(io->tls, bytes.at, bytes.len)) <= 0)
            return false;
    return true;
}

bool cgw_upgraded_io_flush(cgw_upgraded_io *io)
{
    cgw_send_batch_flush_for(io->batch, &io->sender);
    while (io->unsent.len) {
        ssize_t sent = cgw_send_output(io->fd, &(cgw_output){io->unsent}, 0);
        if (sent < 0)
            return false;
        io->unsent.len -= (size_t)sent;
        memmove(io->unsent.at, io->unsent.at + sent, io->unsent.len);
    }
    cgw_buf_free(&io->unsent);
    return true;
}

ssize_t cgw_upgraded_io_send_output(cgw_upgraded_io *io, const cgw_output *output, size_t offset)
{
    if (!cgw_upgraded_io_flush(io))
        return -1;
    if (!io->tls)
        return cgw_send_output(io->fd, output, offset);
    char record[CGW_UPGRADED_WRITE_MAX];
    return as_system_call(
        gnutls_record_send(io->tls, record, cgw_output_copy(output, offset, record, sizeof record)));
}

ssize_t cgw_upgraded_io_receive(cgw_upgraded_io *io, char *to, size_t room)
{
    return io->tls ? as_system_call(gnutls_record_recv(io->tls, to, room))
                   : recv(io->fd, to, room, MSG_DONTWAIT);
}
