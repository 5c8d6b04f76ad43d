#include "ipc/ipc.h"

#include <pthread.h>
#include <semaphore.h>

#include "unit.h"

enum { SENDERS = 3, LETTERS = 20000 };

static cgw_post *post;

static void *send_numbered(void *sender)
{
    for (uint64_t number = 0; number < LETTERS; number++) {
        cgw_letter *letter = cgw_letter_new(CGW_LETTER_SHED, number);
        letter->worker = *(unsigned *)sender;
        cgw_mailbox_post(post->router, letter);
    }
    return NULL;
}

static void wake(void *reader)
{
    sem_post(reader);
}

TEST(no_wake_is_lost_and_each_senders_order_holds)
{
    unsigned senders[SENDERS] = {0, 1, 2};
    uint64_t expected[SENDERS] = {0};
    pthread_t threads[SENDERS];
    sem_t mail;
    sem_init(&mail, 0, 0);
    post = cgw_post_new(1);
    cgw_mailbox_on_wake(post->router, wake, &mail);
    for (int i = 0; i < SENDERS; i++)
        pthread_create(&threads[i], NULL, send_numbered, &senders[i]);
    for (int left = SENDERS * LETTERS; left && sem_wait(&mail) == 0;) {
        for (cgw_letter *letter = cgw_mailbox_take_all(post->router), *next; letter; letter = next, left--) {
            assert_int_equal(letter->id, expected[letter->worker]++);
            next = letter->next;
            cgw_letter_free(letter);
        }
    }
    for (int i = 0; i < SENDERS; i++)
        pthread_join(threads[i], NULL);
    cgw_post_free(post);
    sem_destroy(&mail);
}

TEST(a_worker_has_room_again_once_its_letters_are_freed)
{
    post = cgw_post_new(2);
    cgw_post_weighed(post, 1, cgw_letter_new(CGW_LETTER_SHED, 0), CGW_WORKER_BACKLOG_MAX);
    assert_true(cgw_post_has_room(post, 0));
    assert_false(cgw_post_has_room(post, 1));
    cgw_letter_free(cgw_mailbox_take_all(post->workers[1]));
    assert_true(cgw_post_has_room(post, 1));
    cgw_post_free(post);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_wake_is_lost_and_each_senders_order_holds),
        cmocka_unit_test(a_worker_has_room_again_once_its_letters_are_freed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
