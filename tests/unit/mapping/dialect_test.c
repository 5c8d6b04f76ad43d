#include "mapping/dialect.h"

#include <stdio.h>
#include <string.h>

#include "unit.h"

#define TOPIC(name_) (&(cgw_terminus){CGW_TERMINUS_TOPIC, name_, .name = "own"})
#define QUEUE(name_) (&(cgw_terminus){CGW_TERMINUS_QUEUE, name_, .name = "own"})
#define DIALECT(id) cgw_dialect_get(CGW_DIALECT_##id)

/* As "link|to|key|capability". */
static const char *spelled(void (*spell)(const cgw_dialect *, const cgw_terminus *, cgw_spelling *),
                           const cgw_dialect *dialect, const cgw_terminus *terminus)
{
    static char text[4 * CGW_SPELLING_MAX];
    cgw_spelling out;
    spell(dialect, terminus, &out);
    (void)snprintf(text, sizeof text, "%s|%s|%s|%s", out.link, out.to, out.key,
                   out.capability ? out.capability : "");
    return text;
}

#define expect_source(id, terminus, text) \
    assert_string_equal(spelled(cgw_dialect_source, DIALECT(id), terminus), text)
#define expect_target(id, terminus, text) \
    assert_string_equal(spelled(cgw_dialect_target, DIALECT(id), terminus), text)

TEST(the_open_frame_names_the_dialect)
{
    assert_ptr_equal(cgw_dialect_detect("ActiveMQ", "5.17.2"), DIALECT(ACTIVEMQ));
    assert_ptr_equal(cgw_dialect_detect("apache-activemq-artemis", "2.44.0"), DIALECT(ARTEMIS));
    assert_ptr_equal(cgw_dialect_detect("RabbitMQ", "3.13.7"), DIALECT(RABBITMQ3));
    assert_ptr_equal(cgw_dialect_detect("RabbitMQ", "4.2.5"), DIALECT(RABBITMQ4));
    assert_ptr_equal(cgw_dialect_detect("RabbitMQ", "30.0"), DIALECT(RABBITMQ4));
    assert_true(cgw_dialect_detect("Apache Qpid Broker-J Core", "10.1.0")->resends_reject);
    assert_true(cgw_dialect_detect("RabbitMQ", "4.1.3")->declares_replies);
    assert_ptr_equal(cgw_dialect_detect("qpid", NULL), DIALECT(GENERIC));
    assert_ptr_equal(cgw_dialect_detect(NULL, NULL), DIALECT(GENERIC));
}

TEST(a_last_wildcard_needs_at_least_one_segment)
{
    expect_source(ACTIVEMQ, TOPIC("a.*.**"), "topic://a.*.*.>|||");
    expect_source(ARTEMIS, TOPIC("a.**"), "a.*.#|||topic");
    expect_source(RABBITMQ3, TOPIC("a.**"), "/exchange/amq.topic/a.*.#||a.*.#|");
    expect_source(RABBITMQ4, TOPIC("a.**"), "/queues/own||a.*.#|");
}

TEST(queues_are_read_without_being_declared)
{
    expect_source(ACTIVEMQ, QUEUE("q"), "queue://q|||");
    expect_source(ARTEMIS, QUEUE("q"), "q|||queue");
    expect_source(RABBITMQ3, QUEUE("q"), "/amq/queue/q|||");
    expect_source(RABBITMQ4, QUEUE("q"), "/queues/q|||");
    expect_source(GENERIC, QUEUE("q"), "q|||queue");
}

TEST(every_message_names_its_destination)
{
    expect_target(ACTIVEMQ, TOPIC("a.b"), "|topic://a.b||");
    expect_target(ARTEMIS, QUEUE("q"), "|q||queue");
    expect_target(RABBITMQ3, TOPIC("a.b"), "/exchange/amq.topic|a.b|a.b|");
    expect_target(RABBITMQ4, TOPIC("a.b"), "|/exchanges/amq.topic/a.b||");
    expect_target(RABBITMQ4, QUEUE("q"), "|/queues/q||");
    expect_target(GENERIC, TOPIC("a.b"), "a.b|a.b||topic");
}

TEST(rabbitmq_paths_are_encoded_as_each_version_decodes_them)
{
    cgw_terminus awkward = {CGW_TERMINUS_TOPIC, "a/b.%2E \xC3\xBC", .exchange = "x/y"};
    expect_target(RABBITMQ4, &awkward, "|/exchanges/x%2Fy/a%2Fb.%252E%20%C3%BC||");
    expect_source(RABBITMQ3, QUEUE("a/b \xC3\xBC"), "/amq/queue/a%2Fb \xC3\xBC|||");
}

TEST(the_longest_names_fit)
{
    char name[256] = {0};
    memset(name, '/', 255);
    cgw_spelling out;
    cgw_dialect_target(DIALECT(RABBITMQ4), &(cgw_terminus){CGW_TERMINUS_TOPIC, name, .exchange = name}, &out);
    assert_int_equal(strlen(out.to), strlen("/exchanges//") + 2 * 255 * strlen("%2F"));
}

TEST(what_a_broker_cannot_do_is_an_objection)
{
    cgw_terminus selective = {CGW_TERMINUS_QUEUE, "q", .selector = "a = 1"};
    cgw_terminus durable = {CGW_TERMINUS_DURABLE_TOPIC, "a", .name = "own"};
    assert_null(cgw_dialect_why_unsupported(DIALECT(ARTEMIS), &selective));
    assert_non_null(strstr(cgw_dialect_why_unsupported(DIALECT(RABBITMQ4), &selective), "selector"));
    assert_null(cgw_dialect_why_unsupported(DIALECT(RABBITMQ4), &durable));
    assert_non_null(strstr(cgw_dialect_why_unsupported(DIALECT(RABBITMQ3), &durable), "source_queue"));
    assert_null(cgw_dialect_why_unsupported(DIALECT(GENERIC), TOPIC("a.b*")));
    assert_non_null(strstr(cgw_dialect_why_unsupported(DIALECT(GENERIC), TOPIC("a.*")), "links: exact"));
}

TEST(each_broker_names_a_topic_in_its_own_field)
{
    cgw_origin origin = {"topic://to", "subject", "key", "amq.topic"};
    assert_string_equal(cgw_dialect_topic(DIALECT(ACTIVEMQ), TOPIC("*"), &origin), "to");
    assert_string_equal(cgw_dialect_topic(DIALECT(RABBITMQ3), TOPIC("*"), &origin), "subject");
    assert_string_equal(cgw_dialect_topic(DIALECT(RABBITMQ4), TOPIC("*"), &origin), "key");
    assert_null(cgw_dialect_topic(DIALECT(ARTEMIS), TOPIC("*"), &(cgw_origin){.subject = "subject"}));
}

TEST(a_queue_is_no_topic_unless_it_copies_a_virtual_one)
{
    cgw_origin copied = {.to = "queue://Consumer.gw.VirtualTopic.a.b"};
    assert_string_equal(cgw_dialect_topic(DIALECT(ACTIVEMQ), QUEUE("q"), &copied), "VirtualTopic.a.b");
    assert_null(cgw_dialect_topic(DIALECT(ACTIVEMQ), QUEUE("q"), &(cgw_origin){.to = "queue://a.b"}));
    assert_null(cgw_dialect_topic(DIALECT(RABBITMQ3), QUEUE("q"), &(cgw_origin){.subject = "q"}));
    assert_null(
        cgw_dialect_topic(DIALECT(RABBITMQ4), QUEUE("q"), &(cgw_origin){.routing_key = "a", .exchange = ""}));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_open_frame_names_the_dialect),
        cmocka_unit_test(a_last_wildcard_needs_at_least_one_segment),
        cmocka_unit_test(queues_are_read_without_being_declared),
        cmocka_unit_test(every_message_names_its_destination),
        cmocka_unit_test(rabbitmq_paths_are_encoded_as_each_version_decodes_them),
        cmocka_unit_test(the_longest_names_fit),
        cmocka_unit_test(what_a_broker_cannot_do_is_an_objection),
        cmocka_unit_test(each_broker_names_a_topic_in_its_own_field),
        cmocka_unit_test(a_queue_is_no_topic_unless_it_copies_a_virtual_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
