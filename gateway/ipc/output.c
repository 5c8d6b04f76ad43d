#include "ipc/output.h"

#include "base/alloc.h"

enum { KEPT_BUFFER_MAX = 64 << 10 };

void cgw_output_add_data(cgw_output *output, cgw_message *message)
{
    if (message->data.len <= CGW_OUTPUT_COPY_MAX) {
        cgw_buf_add(&output->text, message->data);
        return;
    }
    output->splices = cgw_resize(output->splices, output->splice_count + 1, sizeof *output->splices);
    output->splices[output->splice_count++] = (cgw_splice){output->text.len, cgw_message_ref(message)};
    output->spliced_bytes += message->data.len;
}

void cgw_output_add_shared(cgw_output *output, cgw_text bytes)
{
    if (bytes.len <= CGW_OUTPUT_COPY_MAX) {
        cgw_buf_add(&output->text, bytes);
        return;
    }
    cgw_message *shared = cgw_message_new(&(cgw_draft){"", bytes});
    cgw_message_count_in(shared); /* until it is freed */
    cgw_output_add_data(output, shared);
    cgw_message_unref(shared);
}

void cgw_output_add_deflated(cgw_output *output, cgw_deflated deflated)
{
    cgw_message_ref(deflated.blocks);
    output->deflated = cgw_grow(output->deflated, output->deflated_count, sizeof deflated);
    output->deflated[output->deflated_count++] = deflated;
}

/* Runs of the text alternate with the spliced data. */
static cgw_text piece(const cgw_output *output, size_t index)
{
    size_t splice = index / 2;
    if (index % 2)
        return output->splices[splice].message->data;
    size_t from = splice ? output->splices[splice - 1].offset : 0;
    size_t to = splice < output->splice_count ? output->splices[splice].offset : output->text.len;
    return (cgw_text){cgw_buf_text(&output->text).at + from, to - from};
}

void cgw_output_append(cgw_output *output, const cgw_output *more)
{
    for (size_t i = 0; output->wants_deflated && i < more->deflated_count; i++) {
        cgw_deflated moved = more->deflated[i];
        moved.offset += cgw_output_size(output);
        cgw_output_add_deflated(output, moved);
    }
    output->is_binary |= more->is_binary;
    cgw_buf_add(&output->text, piece(more, 0));
    for (size_t i = 0; i < more->splice_count; i++) {
        cgw_output_add_data(output, more->splices[i].message);
        cgw_buf_add(&output->text, piece(more, 2 * i + 2));
    }
}

size_t cgw_output_gather(const cgw_output *output, size_t offset, struct iovec *parts, size_t room)
{
    size_t filled = 0;
    for (size_t index = 0; index <= 2 * (size_t)output->splice_count && filled < room; index++) {
        cgw_text bytes = piece(output, index);
        if (offset < bytes.len)
            parts[filled++] = (struct iovec){(char *)bytes.at + offset, bytes.len - offset};
        offset -= offset < bytes.len ? offset : bytes.len;
    }
    return filled;
}

size_t cgw_output_copy(const cgw_output *output, size_t offset, char *to, size_t room)
{
    size_t copied = 0;
    struct iovec part;
    while (copied < room && cgw_output_gather(output, offset + copied, &part, 1)) {
        size_t len = part.iov_len < room - copied ? part.iov_len : room - copied;
        memcpy(to + copied, part.iov_base, len);
        copied += len;
    }
    return copied;
}

cgw_output cgw_output_take(cgw_output *output)
{
    cgw_output taken = *output;
    *output = (cgw_output){0};
    return taken;
}

void cgw_output_reset(cgw_output *output)
{
    for (size_t i = 0; i < output->splice_count; i++)
        cgw_message_unref(output->splices[i].message);
    for (size_t i = 0; i < output->deflated_count; i++)
        cgw_message_unref(output->deflated[i].blocks);
    if (output->splices || output->deflated ||
        output->headers) { /* most have none, and each delivery comes here */
        free(output->headers);
        free(output->splices);
        free(output->deflated);
    }
    if (output->text.capacity > KEPT_BUFFER_MAX)
        cgw_buf_free(&output->text);
    *output = (cgw_output){.text = {output->text.at, 0, output->text.capacity}};
}

void cgw_output_free(cgw_output *output)
{
    cgw_output_reset(output);
    cgw_buf_free(&output->text);
}
