#include "broker/amqp10/diagnose.h"

#include <proton/sasl.h>
#include <proton/transport.h>

#include "base/text.h"
#include "unit.h"

/* A real transport words the failure, so a proton that words it otherwise shows here. */
static void assert_greeting_means(cgw_text greeting, const char *words)
{
    pn_transport_t *transport = pn_transport();
    pn_sasl(transport);
    pn_transport_push(transport, greeting.at, greeting.len);
    pn_transport_close_tail(transport);
    cgw_error why;
    cgw_diagnose_connection(pn_transport_condition(transport), &(cgw_broker){0}, &(cgw_broker_url){0}, false,
                            &why);
    pn_transport_free(transport);
    if (!strstr(why.text, words))
        fail_msg("expected \"%s\" in: %s", words, why.text);
}

TEST(a_peer_of_another_protocol_is_named_by_its_first_bytes)
{
    assert_greeting_means(CGW_TEXT("\0\0\1Q\1ActiveMQ\0\0\0\x0c"), "speaks OpenWire");
    assert_greeting_means(CGW_TEXT("HTTP/1.1 400 Bad Request\r\n"), "speaks HTTP");
    assert_greeting_means(CGW_TEXT("AMQP\0\0\x09\1"), "rabbitmq-plugins enable rabbitmq_amqp1_0");
    assert_greeting_means(CGW_TEXT("\x15\3\3\0\2\2\x0a"), "write amqps://");
    assert_greeting_means(CGW_TEXT("SSH-2.0-OpenSSH_9.2\r\n"), "does not speak AMQP 1.0");
    assert_greeting_means(CGW_TEXT(""), "hung up");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_peer_of_another_protocol_is_named_by_its_first_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
