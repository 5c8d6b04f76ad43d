/* Real sockets with small buffers, on both ways to flush. */
#include "http/send_batch.h"

#include <sys/socket.h>
#include <unistd.h>

#include "base/alloc.h"
#include "unit.h"

enum { PEERS = 300 }; /* more than a batch takes */

typedef struct {
    cgw_sender sender;
    int near, far;
    cgw_buf written, read, unsent;
} peer;

static cgw_counter uses_io_uring;
static cgw_send_batch *batch;
static peer peers[PEERS];

static int open_peers(void **wants_io_uring)
{
    batch = cgw_send_batch_new(&uses_io_uring);
    int cause = *wants_io_uring ? cgw_send_batch_use_io_uring(batch) : 0;
    if (cause)
        print_message("io_uring is not available here, so this tests plain sends: %s\n", strerror(cause));
    assert_int_equal(uses_io_uring, *wants_io_uring && !cause);
    for (peer *each = peers; each < peers + PEERS; each++) {
        int pair[2];
        assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, pair), 0); /* blocking, so a wait would show */
        setsockopt(pair[0], SOL_SOCKET, SO_SNDBUF, &(int){4096}, sizeof(int));
        *each = (peer){.near = pair[0], .far = pair[1]};
    }
    return 0;
}

static int close_peers(void **state)
{
    (void)state;
    cgw_send_batch_free(batch);
    for (peer *each = peers; each < peers + PEERS; each++) {
        close(each->near);
        if (each->far >= 0)
            close(each->far);
        cgw_buf_free(&each->written);
        cgw_buf_free(&each->read);
        cgw_buf_free(&each->unsent);
    }
    return (int)uses_io_uring;
}

static void keep_unsent(cgw_sender *sender, cgw_text unsent)
{
    cgw_buf_add(&CGW_OWNER(sender, peer, sender)->unsent, unsent);
}

static void write_some(peer *to, size_t len)
{
    size_t from = to->written.len;
    while (to->written.len < from + len)
        cgw_buf_number(&to->written, to->written.len * PEERS + (size_t)(to - peers));
    to->written.len = from + len;
    cgw_text bytes = {to->written.at + from, len};
    cgw_send_batch_make_room(batch, &to->sender, len);
    if (to->unsent.len)
        cgw_buf_add(&to->unsent, bytes);
    else
        cgw_send_batch_add(batch, &to->sender, to->near, bytes, keep_unsent);
}

static void read_all(peer *from)
{
    for (ssize_t got; (got = recv(from->far, cgw_buf_room(&from->read, 4096), 4096, MSG_DONTWAIT)) > 0;)
        from->read.len += (size_t)got;
}

static void assert_nothing_lost(peer *self)
{
    read_all(self);
    cgw_buf_add(&self->read, cgw_buf_text(&self->unsent));
    assert_true(cgw_text_equals(cgw_buf_text(&self->read), cgw_buf_text(&self->written)));
}

TEST(bytes_wait_for_a_flush_that_concerns_their_sender)
{
    for (int i = 0; i < 6; i++)
        write_some(&peers[i % 2], 10);
    cgw_send_batch_flush_for(batch, &peers[2].sender);
    read_all(&peers[0]);
    assert_int_equal(peers[0].read.len, 0);
    cgw_send_batch_flush_for(batch, &peers[1].sender);
    for (int i = 0; i < 2; i++) {
        assert_int_equal(peers[i].unsent.len, 0);
        assert_nothing_lost(&peers[i]);
    }
}

TEST(short_writes_and_peers_that_left_cost_the_others_nothing)
{
    int64_t used_io_uring = uses_io_uring;
    for (int i = 0; i < PEERS; i++) {
        write_some(&peers[i], 1);
        if (i % 7 == 0) {
            close(peers[i].far);
            peers[i].far = -1;
        }
    }
    for (int i = 0; i < 4 * PEERS; i++)
        write_some(&peers[random_below(PEERS)], 1 + random_below(random_below(8) ? 1000 : CGW_BATCHED_MAX));
    cgw_send_batch_flush(batch);

    int stalled = 0;
    for (peer *each = peers; each < peers + PEERS; each++) {
        stalled += each->far >= 0 && each->unsent.len;
        assert_nothing_lost(each);
    }
    assert_in_range(stalled, 10, PEERS / 2);
    assert_int_equal(uses_io_uring, used_io_uring);
}

#define ON_PATH(test, name, wants_io_uring)                       \
    {                                                             \
#test name, test, open_peers, close_peers, wants_io_uring \
    }
#define ON_BOTH_PATHS(test) ON_PATH(test, ", plain", NULL), ON_PATH(test, ", io_uring", &batch)

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_BOTH_PATHS(bytes_wait_for_a_flush_that_concerns_their_sender),
        ON_BOTH_PATHS(short_writes_and_peers_that_left_cost_the_others_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
