#include "http/duplex.h"

#include <errno.h>
#include <fcntl.h>
#include <gnutls/gnutls.h>
#include <unistd.h>

#include "http/linger.h"

enum { PARTS_A_WRITE = 64, TLS_RECORD_MAX = 16 << 10 };

bool cgw_duplex_take(cgw_duplex *duplex, cgw_connection *connection)
{
    cgw_worker *worker = connection->carrier.worker;
    if (worker->config->tls.cert) {
        *duplex = (cgw_duplex){.fd = connection->fd, .lender = connection};
        duplex->tls =
            MHD_get_connection_info(connection->mhd, MHD_CONNECTION_INFO_GNUTLS_SESSION)->tls_session;
        cgw_worker_watch(worker, EPOLL_CTL_DEL, connection->fd, 0, NULL);
        MHD_suspend_connection(connection->mhd);
        cgw_connection_set_state(connection, CGW_CONNECTION_LENT);
        return true;
    }
    *duplex = (cgw_duplex){.fd = cgw_connection_detach(connection)};
    if (duplex->fd < 0)
        return false;
    cgw_connection_set_state(connection, CGW_CONNECTION_GONE);
    cgw_count_own(&worker->stats->connections, 1);
    return true;
}

void cgw_duplex_close(cgw_duplex *duplex, cgw_worker *worker, bool lingers)
{
    int fd = duplex->fd;
    if (duplex->lender) {
        if (lingers)
            gnutls_bye(duplex->tls, GNUTLS_SHUT_WR);
        fd = lingers ? fcntl(fd, F_DUPFD_CLOEXEC, 0) : -1;
        duplex->lender->abandoned = true;
        cgw_connection_resume(duplex->lender);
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

ssize_t cgw_duplex_send(cgw_duplex *duplex, cgw_text bytes)
{
    if (!duplex->tls)
        return send(duplex->fd, bytes.at, bytes.len, MSG_NOSIGNAL);
    /* GnuTLS has kept the record that it could not write. */
    if (duplex->is_mid_record)
        bytes = CGW_NO_TEXT;
    ssize_t sent = gnutls_record_send(duplex->tls, bytes.at, bytes.len);
    duplex->is_mid_record = sent < 0;
    return as_system_call(sent);
}

ssize_t cgw_duplex_send_output(cgw_duplex *duplex, const cgw_output *output, size_t offset)
{
    if (duplex->tls) {
        char record[TLS_RECORD_MAX];
        return cgw_duplex_send(duplex,
                               (cgw_text){record, cgw_output_copy(output, offset, record, sizeof record)});
    }
    struct iovec parts[PARTS_A_WRITE];
    struct msghdr message = {.msg_iov = parts,
                             .msg_iovlen = cgw_output_gather(output, offset, parts, PARTS_A_WRITE)};
    return sendmsg(duplex->fd, &message, MSG_NOSIGNAL);
}

ssize_t cgw_duplex_receive(cgw_duplex *duplex, char *to, size_t room)
{
    return duplex->tls ? as_system_call(gnutls_record_recv(duplex->tls, to, room))
                       : recv(duplex->fd, to, room, 0);
}
