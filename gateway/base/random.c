#include "base/random.h"

#include <openssl/rand.h>

#include "base/log_writer.h"

static void fill(void *out, size_t len)
{
    if (RAND_bytes(out, (int)len) != 1)
        cgw_log_writer_abort("cometgw: the system gives no random numbers\n");
}

uint64_t cgw_random(void)
{
    uint64_t number = 0;
    fill(&number, sizeof number);
    return number;
}

void cgw_random_name(char *out, size_t len)
{
    static const char alphabet[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
    fill(out, len);
    for (size_t i = 0; i < len; i++)
        out[i] = alphabet[(unsigned char)out[i] % (sizeof alphabet - 1)];
    out[len] = '\0';
}

int64_t cgw_backoff_ms(int64_t first_ms, unsigned failures, int64_t most_ms)
{
    int64_t pause_ms = first_ms;
    for (; failures && pause_ms < most_ms; failures--)
        pause_ms *= 2;
    pause_ms = pause_ms < most_ms ? pause_ms : most_ms;
    return pause_ms - (int64_t)(cgw_random() % (uint64_t)(pause_ms / 4 + 1));
}
