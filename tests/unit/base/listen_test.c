#include "base/listen.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <unistd.h>

#include "unit.h"

static int tcp_option(int fd, int name)
{
    int value = 0;
    assert_int_equal(getsockopt(fd, IPPROTO_TCP, name, &value, &(socklen_t){sizeof value}), 0);
    return value;
}

/* The port opens before the workers start, and clients of a restarting gateway are already dialling. */
TEST(the_very_first_connection_has_the_options_of_every_other)
{
    cgw_error err;
    int listener = cgw_listen("127.0.0.1", 0, "listen", &err);
    assert_true(listener >= 0);
    struct sockaddr address;
    socklen_t size = sizeof address;
    assert_int_equal(getsockname(listener, &address, &size), 0);
    int client = socket(AF_INET, SOCK_STREAM, 0);
    assert_true(client >= 0);
    assert_int_equal(connect(client, &address, size), 0);
    assert_int_equal(poll(&(struct pollfd){.fd = listener, .events = POLLIN}, 1, 10000), 1);

    int accepted = accept(listener, NULL, NULL);
    assert_true(tcp_option(accepted, TCP_NODELAY));
    assert_int_equal(tcp_option(accepted, TCP_NOTSENT_LOWAT), 128 << 10);
    close(accepted);
    close(client);
    close(listener);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_very_first_connection_has_the_options_of_every_other)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
