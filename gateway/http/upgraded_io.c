#include "http/upgraded_io.h"

#include <errno.h>
#include <fcntl.h>
#include <gnutls/gnutls.h>
#include <unistd.h>

#include "http/linger.h"

enum { PARTS_A_WRITE = 64, TLS_RECORD_MAX = 16 << 10 };

bool cgw_upgraded_io_take(cgw_upgraded_io *io, cgw_connection *connection)
{
    cgw_worker *worker = connection->transport.worker;
    if (worker->config->tls.cert) {
        *io = (cgw_upgraded_io){.fd = connection->fd, .connection = connection};
        io->tls = MHD_get_connection_info(connection->mhd, MHD_CONNECTION_INFO_GNUTLS_SESSION)->tls_session;
        cgw_worker_watch(worker, EPOLL_CTL_DEL, connection->fd, 0, NULL);
        MHD_suspend_connection(connection->mhd);
        cgw_connection_set_state(connection, CGW_CONNECTION_UPGRADED);
        return true;
    }
    *io = (cgw_upgraded_io){.fd = cgw_connection_detach(connection)};
    if (io->fd < 0)
        return false;
    cgw_connection_set_state(connection, CGW_CONNECTION_GONE);
    cgw_count_own(&worker->stats->connections, 1);
    return true;
}

void cgw_upgraded_io_close(cgw_upgraded_io *io, cgw_worker *worker, bool lingers)
{
    int fd = io->fd;
    if (io->connection) {
        if (lingers)
            gnutls_bye(io->tls, GNUTLS_SHUT_WR);
        fd = lingers ? fcntl(fd, F_DUPFD_CLOEXEC, 0) : -1;
        io->connection->abandoned = true;
        cgw_connection_resume(io->connection);
    } else {
        cgw_count_own(&worker->stats->connections, -1);
    }
    if (fd >= 0 && lingers)
        cgw_linger(worker, fd);
    else if (fd >= 0)
        close(fd);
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
        return send(io->fd, bytes.at, bytes.len, MSG_NOSIGNAL);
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
    return sendmsg(io->fd, &message, MSG_NOSIGNAL);
}

ssize_t cgw_upgraded_io_receive(cgw_upgraded_io *io, char *to, size_t room)
{
    return io->tls ? as_system_call(gnutls_record_recv(io->tls, to, room)) : recv(io->fd, to, room, 0);
}
