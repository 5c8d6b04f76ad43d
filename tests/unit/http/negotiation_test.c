#include "http/negotiation.h"

#include "base/alloc.h"
#include "unit.h"

#define NO_TAKEOVER "permessage-deflate; server_no_context_takeover; client_no_context_takeover"

TEST(the_key_of_the_rfc_gets_its_answer)
{
    char accept[CGW_WEBSOCKET_ACCEPT_LEN + 1];
    cgw_websocket_answer_key("dGhlIHNhbXBsZSBub25jZQ==", accept);
    assert_string_equal(accept, "s3pPLMBiTxaQ9kYGzzhZRbK+xOo=");
}

TEST(the_first_subprotocol_is_chosen_if_it_is_a_token)
{
    assert_true(cgw_text_is(cgw_choose_subprotocol(CGW_TEXT(" , v1.a ,b"), NULL), "v1.a"));
    assert_null(cgw_choose_subprotocol(CGW_TEXT("a\"b, c"), NULL).at);
    assert_null(cgw_choose_subprotocol(CGW_TEXT(" ,"), NULL).at);
    static const char *const known[] = {"v3", "v2", "v1", NULL};
    assert_true(cgw_text_is(cgw_choose_subprotocol(CGW_TEXT("v1, v2"), known), "v2"));
    assert_true(cgw_text_is(cgw_choose_subprotocol(CGW_TEXT("a, b"), known), "a"));
    assert_null(cgw_choose_subprotocol(CGW_NO_TEXT, NULL).at);
}

TEST(the_first_valid_offer_of_deflate_is_taken)
{
    static const struct {
        const char *offers, *answer;
        unsigned bits;
    } cases[] = {
        {"permessage-deflate", NO_TAKEOVER, 15},
        {"permessage-deflate; client_max_window_bits", NO_TAKEOVER, 15},
        {"permessage-deflate;client_max_window_bits=9;server_no_context_takeover", NO_TAKEOVER, 15},
        {"x-webkit-deflate-frame; a=b, " NO_TAKEOVER, NO_TAKEOVER, 15},
        {"permessage-deflate; server_max_window_bits=8", NO_TAKEOVER "; server_max_window_bits=8", 8},
        {"permessage-deflate; server_max_window_bits = \"15\"", NO_TAKEOVER "; server_max_window_bits=15",
         15},
        {"permessage-deflate; new, permessage-deflate; server_max_window_bits=10, permessage-deflate",
         NO_TAKEOVER "; server_max_window_bits=10", 10},
        {"permessage-deflate; server_max_window_bits=10; new, permessage-deflate", NO_TAKEOVER, 15},
    };
    for (size_t i = 0; i < CGW_COUNT(cases); i++) {
        cgw_deflate_terms terms = cgw_choose_deflate(cgw_text_of(cases[i].offers));
        assert_string_equal(terms.answer, cases[i].answer);
        assert_int_equal(terms.window_bits, cases[i].bits);
    }
}

TEST(an_offer_with_a_wrong_parameter_is_declined)
{
    static const char *const wrong[] = {"",
                                        "unknown",
                                        "server_max_window_bits",
                                        "server_max_window_bits=7",
                                        "server_max_window_bits=16",
                                        "server_max_window_bits=09",
                                        "client_max_window_bits=",
                                        "client_max_window_bits=\"",
                                        "client_no_context_takeover=10",
                                        "client_max_window_bits; client_max_window_bits"};
    for (size_t i = 0; i < CGW_COUNT(wrong); i++) {
        CGW_AUTO_FREE char *offer = cgw_format("permessage-deflate; %s", wrong[i]);
        assert_int_equal(cgw_choose_deflate(cgw_text_of(offer)).window_bits, 0);
    }
    assert_int_equal(cgw_choose_deflate(CGW_TEXT("permessage-deflate2")).window_bits, 0);
    assert_int_equal(cgw_choose_deflate(CGW_NO_TEXT).window_bits, 0);
}

TEST(gzip_is_accepted_if_it_is_named_with_a_weight)
{
    static const char *const yes[] = {"gzip", "deflate, GZIP, br", "gzip;q=0.001", "br;q=0, gzip ; q=1.0"};
    static const char *const no[] = {NULL, "", "identity", "gzipped", "gzip;q=0", "br, gzip; Q=0.000"};
    for (size_t i = 0; i < CGW_COUNT(yes); i++)
        assert_true(cgw_accepts_gzip(cgw_text_of(yes[i])));
    for (size_t i = 0; i < CGW_COUNT(no); i++)
        assert_false(cgw_accepts_gzip(cgw_text_of(no[i])));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_key_of_the_rfc_gets_its_answer),
        cmocka_unit_test(the_first_subprotocol_is_chosen_if_it_is_a_token),
        cmocka_unit_test(the_first_valid_offer_of_deflate_is_taken),
        cmocka_unit_test(an_offer_with_a_wrong_parameter_is_declined),
        cmocka_unit_test(gzip_is_accepted_if_it_is_named_with_a_weight),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
