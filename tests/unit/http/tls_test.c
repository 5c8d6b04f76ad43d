/* Our side of TLS against a GnuTLS client, over a pair of sockets and with invented time. */
#include <gnutls/gnutls.h>
#include <gnutls/x509.h>
#include <sys/socket.h>
#include <unistd.h>

#include "http/tls.h"
#include "unit.h"

enum { HOUR_S = 3600, KEY_PERIOD_S = 18 * HOUR_S, KEY_NAME_BYTES = 16 };
#define SOME_ROTATION ((time_t)KEY_PERIOD_S * 28000)

static cgw_tls_credentials *credentials;
static gnutls_certificate_credentials_t no_certificate;
static cgw_worker_stats stats;
static time_t now = SOME_ROTATION;

static time_t tell_time(time_t *to)
{
    if (to)
        *to = now;
    return now;
}

static int make_credentials(void **state)
{
    (void)state;
    gnutls_x509_privkey_t key = NULL;
    gnutls_x509_crt_t cert = NULL;
    gnutls_x509_privkey_init(&key);
    gnutls_x509_privkey_generate(key, GNUTLS_PK_ECDSA, GNUTLS_CURVE_TO_BITS(GNUTLS_ECC_CURVE_SECP256R1), 0);
    gnutls_x509_crt_init(&cert);
    gnutls_x509_crt_set_key(cert, key);
    gnutls_x509_crt_set_serial(cert, "\1", 1);
    gnutls_x509_crt_set_dn(cert, "CN=test", NULL);
    gnutls_x509_crt_set_activation_time(cert, 1);
    gnutls_x509_crt_set_expiration_time(cert, SOME_ROTATION);
    gnutls_x509_crt_sign2(cert, cert, key, GNUTLS_DIG_SHA256, 0);
    char pem[2][2048] = {0};
    gnutls_x509_crt_export(cert, GNUTLS_X509_FMT_PEM, pem[0], &(size_t){sizeof pem[0]});
    gnutls_x509_privkey_export(key, GNUTLS_X509_FMT_PEM, pem[1], &(size_t){sizeof pem[1]});
    gnutls_x509_crt_deinit(cert);
    gnutls_x509_privkey_deinit(key);
    credentials = cgw_tls_credentials_new(&(cgw_config){.tls = {.cert = pem[0], .key = pem[1]}});
    gnutls_certificate_allocate_credentials(&no_certificate);
    gnutls_global_set_time_function(tell_time);
    return credentials ? 0 : -1;
}

static int free_credentials(void **state)
{
    (void)state;
    cgw_tls_credentials_unref(credentials);
    gnutls_certificate_free_credentials(no_certificate);
    return 0;
}

typedef struct {
    int fds[2];
    cgw_tls server;
    gnutls_session_t client;
    char key_name[KEY_NAME_BYTES]; /* of the ticket that the client got */
} pair;

/* In TLS 1.2 a ticket follows its lifetime and its length, and starts with the name of its key. */
static int note_ticket(gnutls_session_t client, unsigned type, unsigned when, unsigned is_incoming,
                       const gnutls_datum_t *message)
{
    (void)type, (void)when, (void)is_incoming;
    memcpy(((pair *)gnutls_session_get_ptr(client))->key_name, message->data + 6, KEY_NAME_BYTES);
    return 0;
}

static void connect_pair(pair *ends, const char *priorities, const gnutls_datum_t *session)
{
    *ends = (pair){0};
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends->fds), 0);
    assert_true(cgw_tls_start(&ends->server, credentials, ends->fds[0]));
    cgw_tls_offer_resumption(ends->server.session, &stats);
    gnutls_init(&ends->client, GNUTLS_CLIENT | GNUTLS_NONBLOCK);
    gnutls_priority_set_direct(ends->client, priorities, NULL);
    gnutls_credentials_set(ends->client, GNUTLS_CRD_CERTIFICATE, no_certificate);
    gnutls_transport_set_int(ends->client, ends->fds[1]);
    gnutls_handshake_set_timeout(ends->client, 0);
    gnutls_session_set_ptr(ends->client, ends);
    gnutls_handshake_set_hook_function(ends->client, GNUTLS_HANDSHAKE_NEW_SESSION_TICKET, GNUTLS_HOOK_POST,
                                       note_ticket);
    if (session)
        gnutls_session_set_data(ends->client, session->data, session->size);
    for (int code = GNUTLS_E_AGAIN; code || !ends->server.is_established;) {
        code = code ? gnutls_handshake(ends->client) : 0;
        assert_true(code == 0 || code == GNUTLS_E_AGAIN);
        assert_true(ends->server.is_established || cgw_tls_handshake(&ends->server));
    }
}

static void close_pair(pair *ends)
{
    cgw_tls_free(&ends->server);
    gnutls_deinit(ends->client);
    close(ends->fds[0]);
    close(ends->fds[1]);
}

#define TLS_1_2 "NORMAL:-VERS-TLS1.3"

static bool resumes_at(time_t time, const gnutls_datum_t *session)
{
    now = time;
    int64_t before = stats.tls_resumptions;
    pair ends;
    connect_pair(&ends, TLS_1_2, session);
    close_pair(&ends);
    return stats.tls_resumptions > before;
}

TEST(the_ticket_key_rotates_and_a_ticket_lasts_six_hours_across_that)
{
    pair early;
    pair late;
    pair next;
    now = SOME_ROTATION - KEY_PERIOD_S;
    connect_pair(&early, TLS_1_2, NULL);
    now = SOME_ROTATION - 1;
    connect_pair(&late, TLS_1_2, NULL);
    gnutls_datum_t session;
    assert_int_equal(gnutls_session_get_data2(late.client, &session), 0);
    now = SOME_ROTATION;
    connect_pair(&next, TLS_1_2, NULL);
    assert_memory_equal(early.key_name, late.key_name, KEY_NAME_BYTES);
    assert_memory_not_equal(late.key_name, next.key_name, KEY_NAME_BYTES);

    assert_true(resumes_at(SOME_ROTATION + (time_t)6 * HOUR_S - 2, &session));
    assert_false(resumes_at(SOME_ROTATION + (time_t)6 * HOUR_S + 1, &session));
    gnutls_free(session.data);
    close_pair(&early);
    close_pair(&late);
    close_pair(&next);
}

static void read_all(pair *ends, cgw_buf *to)
{
    char bytes[16 << 10];
    for (ssize_t got = 1; got > 0;) {
        got = gnutls_record_recv(ends->client, bytes, sizeof bytes);
        assert_true(got > 0 || got == GNUTLS_E_AGAIN);
        cgw_buf_add(to, (cgw_text){bytes, got > 0 ? (size_t)got : 0});
    }
}

TEST(joined_records_leave_together_and_survive_a_full_socket)
{
    static char text[2 * 16000];
    for (size_t i = 0; i < sizeof text; i++)
        text[i] = (char)random_below(256);
    pair ends;
    connect_pair(&ends, TLS_1_2, NULL);
    setsockopt(ends.fds[0], SOL_SOCKET, SO_SNDBUF, &(int){4096}, sizeof(int));
    CGW_AUTO_BUF(sent);
    CGW_AUTO_BUF(received);
    unsigned stalls = 0;
    for (int round = 0; round < 200; round++) {
        size_t head = 1 + random_below(round % 2 ? 300 : sizeof text / 2);
        size_t body = 1 + random_below(round % 3 ? 300 : sizeof text / 2);
        ends.server.joins_next = true;
        assert_int_equal(gnutls_record_send(ends.server.session, text, head), head);
        assert_true(ends.server.unsent.len > head);
        for (; gnutls_record_send(ends.server.session, text + head, body) == GNUTLS_E_AGAIN; stalls++)
            read_all(&ends, &received);
        assert_null(ends.server.unsent.at);
        cgw_buf_add(&sent, (cgw_text){text, head + body});
    }
    read_all(&ends, &received);
    assert_true(stalls > 0);
    assert_int_equal(received.len, sent.len);
    assert_memory_equal(received.at, sent.at, sent.len);
    close_pair(&ends);
}

TEST(records_are_decrypted_however_they_are_cut_until_the_peer_ends_the_session)
{
    for (size_t piece = 1; piece < 200; piece += 13) {
        pair ends;
        connect_pair(&ends, "NORMAL", NULL);
        gnutls_record_send(ends.client, "one ", 4);
        assert_int_equal(gnutls_session_key_update(ends.client, GNUTLS_KU_PEER), 0);
        gnutls_record_send(ends.client, "two", 3);
        gnutls_bye(ends.client, GNUTLS_SHUT_WR);
        CGW_AUTO_BUF(cleartext);
        char bytes[200];
        bool is_open = true;
        for (ssize_t got; (got = recv(ends.fds[0], bytes, piece, 0)) > 0;) {
            assert_true(is_open);
            is_open = cgw_tls_decrypt(&ends.server, (cgw_text){bytes, (size_t)got}, &cleartext);
        }
        assert_false(is_open);
        assert_string_equal(cgw_buf_string(&cleartext), "one two");
        close_pair(&ends);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_ticket_key_rotates_and_a_ticket_lasts_six_hours_across_that),
        cmocka_unit_test(joined_records_leave_together_and_survive_a_full_socket),
        cmocka_unit_test(records_are_decrypted_however_they_are_cut_until_the_peer_ends_the_session),
    };
    return cmocka_run_group_tests(tests, make_credentials, free_credentials);
}
