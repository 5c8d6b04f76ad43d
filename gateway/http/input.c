#include "http/input.h"

#include <errno.h>
#include <sys/param.h>
#include <sys/socket.h>

enum { READ_MAX = 32 << 10 };

bool cgw_input_read(cgw_input *input, int fd, cgw_tls *tls, size_t most)
{
    char bytes[READ_MAX];
    size_t room = tls->session ? sizeof bytes : MIN(sizeof bytes, most - input->bytes.len);
    ssize_t got = recv(fd, bytes, room, 0);
    input->has_more = got == (ssize_t)room;
    if (got <= 0)
        return got < 0 && errno == EAGAIN;
    if (tls->session)
        return cgw_tls_decrypt(tls, (cgw_text){bytes, (size_t)got}, &input->bytes);
    cgw_buf_add(&input->bytes, (cgw_text){bytes, (size_t)got});
    return true;
}

size_t cgw_input_take(cgw_input *input, void *to, size_t room)
{
    size_t len = MIN(room, input->bytes.len - input->taken);
    memcpy(to, cgw_buf_text(&input->bytes).at + input->taken, len);
    input->taken += len;
    if (input->taken == input->bytes.len)
        cgw_input_free(input);
    return len;
}

void cgw_input_free(cgw_input *input)
{
    cgw_buf_free(&input->bytes);
    input->taken = 0;
}
