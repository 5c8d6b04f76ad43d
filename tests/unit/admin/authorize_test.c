#include <netdb.h>
#include <unistd.h>

#include "admin/authorize.h"
#include "base/alloc.h"
#include "unit.h"

static cgw_admin_access with_token(const char *authorization)
{
    return cgw_admin_authorize("sesame", false, &(cgw_admin_headers){.authorization = authorization});
}

static cgw_admin_access without_token(cgw_admin_headers headers)
{
    return cgw_admin_authorize(NULL, true, &headers);
}

TEST(only_the_whole_token_admits)
{
    assert_int_equal(with_token("Bearer sesame"), CGW_ADMIN_ALLOWED);
    assert_int_equal(with_token("bearer   sesame"), CGW_ADMIN_ALLOWED);
    assert_int_equal(with_token("Bearer sesam"), CGW_ADMIN_WRONG_TOKEN);
    assert_int_equal(with_token("Bearer sesames"), CGW_ADMIN_WRONG_TOKEN);
    assert_int_equal(with_token("Bearer SESAME"), CGW_ADMIN_WRONG_TOKEN);
    assert_int_equal(with_token("Bearer "), CGW_ADMIN_WRONG_TOKEN);
    assert_int_equal(with_token("sesame"), CGW_ADMIN_NO_TOKEN);
    assert_int_equal(with_token(NULL), CGW_ADMIN_NO_TOKEN);
}

TEST(an_empty_token_opens_nothing)
{
    cgw_admin_headers headers = {.authorization = "Bearer ", .host = "localhost"};
    assert_int_equal(cgw_admin_authorize("", false, &headers), CGW_ADMIN_EXPOSED);
}

TEST(without_a_token_the_host_must_be_loopback)
{
    const char *good[] = {"localhost", "LocalHost:9090", "127.0.0.1", "127.8.9.10:1", "[::1]", "[::1]:9090"};
    const char *bad[] = {NULL,
                         "",
                         "[",
                         "[::]",
                         "0.0.0.0",
                         "128.0.0.1",
                         "127.0.0.1.example.com",
                         "localhost.example.com:9090",
                         "a-name-that-is-longer-than-any-of-loopback.example.com"};
    for (size_t i = 0; i < CGW_COUNT(good); i++)
        assert_int_equal(without_token((cgw_admin_headers){.host = good[i]}), CGW_ADMIN_ALLOWED);
    for (size_t i = 0; i < CGW_COUNT(bad); i++)
        assert_int_equal(without_token((cgw_admin_headers){.host = bad[i]}), CGW_ADMIN_OTHER_HOST);
}

TEST(without_a_token_the_origin_must_be_the_consoles_own)
{
    cgw_admin_headers headers = {.host = "localhost:9090", .origin = "http://localhost:9090"};
    assert_int_equal(without_token(headers), CGW_ADMIN_ALLOWED);
    const char *others[] = {"", "null", "http://localhost", "http://localhost:90901",
                            "https://localhost:9090"};
    for (size_t i = 0; i < CGW_COUNT(others); i++) {
        headers.origin = others[i];
        assert_int_equal(without_token(headers), CGW_ADMIN_OTHER_SITE);
    }
}

/* The socket never listens. */
static bool is_loopback_when_bound_to(const char *host)
{
    struct addrinfo *address;
    assert_int_equal(getaddrinfo(host, "0", &(struct addrinfo){.ai_flags = AI_NUMERICHOST}, &address), 0);
    int fd = socket(address->ai_family, SOCK_STREAM, 0);
    bool loopback =
        fd >= 0 && bind(fd, address->ai_addr, address->ai_addrlen) == 0 && cgw_socket_is_loopback(fd);
    freeaddrinfo(address);
    if (fd >= 0)
        close(fd);
    return loopback;
}

TEST(all_addresses_are_not_loopback)
{
    assert_true(is_loopback_when_bound_to("127.0.0.1"));
    assert_false(is_loopback_when_bound_to("0.0.0.0"));
    assert_false(is_loopback_when_bound_to("::"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_whole_token_admits),
        cmocka_unit_test(an_empty_token_opens_nothing),
        cmocka_unit_test(without_a_token_the_host_must_be_loopback),
        cmocka_unit_test(without_a_token_the_origin_must_be_the_consoles_own),
        cmocka_unit_test(all_addresses_are_not_loopback),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
