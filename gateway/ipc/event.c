#include "ipc/event.h"

#include <unistd.h>

#include "base/alloc.h"

cgw_letter *cgw_letter_new(cgw_letter_kind kind, uint64_t id)
{
    /* Not calloc, which in glibc bypasses the thread's cache. */
    cgw_letter *letter = cgw_resize(NULL, 1, sizeof *letter);
    memset(letter, 0, sizeof *letter);
    letter->kind = kind;
    letter->id = id;
    return letter;
}

static void free_publish(cgw_letter *letter)
{
    free(letter->publish.channel);
    free(letter->publish.address);
    free(letter->publish.data);
    free(letter->publish.headers);
    free(letter->publish.user);
    free(letter->publish.reply_id);
}

static void free_page(cgw_page *page)
{
    for (size_t i = 0; i < page->count; i++)
        cgw_message_release(page->messages[i]);
    free(page->messages);
}

void cgw_letter_free(cgw_letter *letter)
{
    if (letter->backlog)
        cgw_count(letter->backlog, -letter->weight);
    switch (letter->kind) {
    case CGW_LETTER_CONFIG:
        cgw_config_release(letter->config);
        break;
    case CGW_LETTER_WANT:
        free(letter->want.channel);
        free(letter->want.address);
        free(letter->want.selector);
        break;
    case CGW_LETTER_PUBLISH:
        free_publish(letter);
        break;
    case CGW_LETTER_READ:
        free(letter->read.subscription);
        free(letter->read.user);
        break;
    case CGW_LETTER_DELIVER:
    case CGW_LETTER_BROADCAST:
        cgw_message_release(letter->deliver.message);
        break;
    case CGW_LETTER_ANSWER:
        cgw_message_release(letter->answer.message);
        break;
    case CGW_LETTER_PAGE:
        free_page(&letter->page);
        break;
    case CGW_LETTER_STORED:
        free(letter->stored.fault);
        break;
    case CGW_LETTER_VERIFY:
        free(letter->token);
        break;
    case CGW_LETTER_ASK:
        free(letter->ask.channel);
        cgw_identity_release(letter->ask.identity);
        break;
    case CGW_LETTER_VERDICT:
        cgw_identity_release(letter->verdict.identity);
        break;
    case CGW_LETTER_INSPECT:
    case CGW_LETTER_EVICT:
        free(letter->query);
        break;
    case CGW_LETTER_REPORT:
        free(letter->report);
        break;
    case CGW_LETTER_ADOPT:
        if (letter->adopt.fd >= 0)
            close(letter->adopt.fd);
        break;
    case CGW_LETTER_REQUEST:
        free(letter->request);
        break;
    case CGW_LETTER_OUTPUT:
        cgw_output_free(&letter->output);
        break;
    default:
        break;
    }
    free(letter);
}
