#include "http/upgraded_io.h"

#include <errno.h>
#include <gnutls/gnutls.h>

#include "http/address_limit.h"
#include "http/descriptors.h"
#include "http/linger.h"

enum { PARTS_A_WRITE = 64, TLS_RECORD_MAX = 16 << 10 };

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
    int fd = cgw_upgraded_io_socket(io);
    if (mode == CGW_CLOSE_RESET)
        cgw_discard_unsent(fd);
    if (io->upgrade) {
        end_upgrade(io, lingers);
        return;
    }
    if (io->tls && lingers)
        gnutls_bye(io->tls, GNUTLS_SHUT_WR);
    if (io->connection) {
        fd = lingers ? cgw_descriptor_duplicate(fd) : -1;
        io->connection->abandoned = true;
        cgw_connection_resume(io->connection);
    } else {
        if (io->tls)
            gnutls_deinit(io->tls);
        cgw_count_own(&worker->stats->connections, -1);
    }
    if (fd >= 0 && lingers)
        cgw_linger(worker, fd, io->connection ? &io->connection->share : &io->share);
    else if (fd >= 0)
        cgw_descriptor_close(fd);
    cgw_address_limit_give_back(worker, &io->share);
}

static ssize_t as_system_call(ssize_t result)
{
    if (result < 0)
        errno = gnutls_error_is_fatal((int)result) ? EIO : EAGAIN;
    return result < 0 ? -1 : result;
}

ssize_t cgw_upgraded_io_send(cgw_upgraded_io *io, cgw_text bytes)
{
    if (!io->tls)
        return send(io->fd, bytes.at, bytes.len, MSG_NOSIGNAL | MSG_DONTWAIT);
    /* GnuTLS has kept the record that it could not write. */
    if (io->is_mid_record)
        bytes = CGW_NO_TEXT;
    ssize_t sent = gnutls_record_send(io->tls, bytes.at, bytes.len);
    io->is_mid_record = sent < 0;
    return as_system_call(sent);
}

ssize_t cgw_upgraded_io_send_output(cgw_upgraded_io *io, const cgw_output *output, size_t offset)
{
    if (io->tls) {
        char record[TLS_RECORD_MAX];
        return cgw_upgraded_io_send(
            io, (cgw_text){record, cgw_output_copy(output, offset, record, sizeof record)});
    }
    struct iovec parts[PARTS_A_WRITE];
    struct msghdr message = {.msg_iov = parts,
                             .msg_iovlen = cgw_output_gather(output, offset, parts, PARTS_A_WRITE)};
    return sendmsg(io->fd, &message, MSG_NOSIGNAL | MSG_DONTWAIT);
}

ssize_t cgw_upgraded_io_receive(cgw_upgraded_io *io, char *to, size_t room)
{
    return io->tls ? as_system_call(gnutls_record_recv(io->tls, to, room))
                   : recv(io->fd, to, room, MSG_DONTWAIT);
}
