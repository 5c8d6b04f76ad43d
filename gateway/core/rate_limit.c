#include "core/rate_limit.h"

static const int64_t second_ns = 1000000000;

bool cgw_rate_limit_allows(cgw_counter *allowance, int64_t count, int64_t rate, const cgw_now *now)
{
    if (rate == 0)
        return true;
    int64_t now_ns = now->us * 1000;
    int64_t spent_ns = *allowance;
    int64_t next_ns = 0;
    do {
        next_ns = (spent_ns > now_ns ? spent_ns : now_ns) + count * second_ns / rate;
        if (next_ns > now_ns + second_ns)
            return false;
    } while (!atomic_compare_exchange_weak(allowance, &spent_ns, next_ns));
    return true;
}

void cgw_rate_limit_refund(cgw_counter *allowance, int64_t rate)
{
    if (rate)
        cgw_count(allowance, -second_ns / rate);
}
