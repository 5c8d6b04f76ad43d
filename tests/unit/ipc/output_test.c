#include "ipc/output.h"

#include "base/alloc.h"
#include "unit.h"

static cgw_message *message_of_size(size_t size)
{
    cgw_buf data = {0};
    while (data.len < size)
        cgw_buf_number(&data, 1 + random_below(9));
    cgw_message *message = cgw_message_new(&(cgw_draft){.channel = "/a", .data = cgw_buf_text(&data)});
    cgw_buf_free(&data);
    return message;
}

static void add_random_parts(cgw_output *output, cgw_buf *expected)
{
    for (uint32_t left = random_below(6); left; left--) {
        cgw_message *message = message_of_size(1 + random_below(2 * CGW_OUTPUT_COPY_MAX));
        cgw_output_add_data(output, message);
        cgw_buf_add(expected, message->data);
        cgw_message_unref(message);
        if (random_below(2)) {
            cgw_buf_putc(&output->text, ',');
            cgw_buf_putc(expected, ',');
        }
    }
}

TEST(reads_the_same_in_pieces_of_any_size)
{
    for (int round = 0; round < 200; round++) {
        cgw_output output = {0};
        cgw_output more = {0};
        cgw_buf expected = {0};
        add_random_parts(&output, &expected);
        add_random_parts(&more, &expected);
        cgw_output_append(&output, &more);
        cgw_output_free(&more);

        char piece[3000];
        size_t offset = 0;
        for (size_t got; (got = cgw_output_copy(&output, offset, piece, 1 + random_below(sizeof piece)));
             offset += got)
            assert_memory_equal(piece, expected.at + offset, got);
        assert_int_equal(offset, expected.len);
        assert_int_equal(cgw_output_size(&output), expected.len);
        cgw_output_free(&output);
        cgw_buf_free(&expected);
    }
}

TEST(refers_to_a_large_message_and_copies_a_small_one)
{
    cgw_message *small = message_of_size(CGW_OUTPUT_COPY_MAX);
    cgw_message *message = message_of_size(CGW_OUTPUT_COPY_MAX + 1);
    cgw_output output = {0};
    struct iovec parts[3];
    cgw_output_add_data(&output, small);
    cgw_message_unref(small);
    cgw_output_add_data(&output, message);
    assert_int_equal(cgw_output_gather(&output, 0, parts, CGW_COUNT(parts)), 2);
    assert_ptr_equal(parts[0].iov_base, output.text.at);
    assert_ptr_equal(parts[1].iov_base, message->data.at);
    cgw_output_free(&output);
    assert_int_equal(message->refs, 1);
    cgw_message_unref(message);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_the_same_in_pieces_of_any_size),
        cmocka_unit_test(refers_to_a_large_message_and_copies_a_small_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
