#include "base/timer.h"

#include "base/alloc.h"
#include "unit.h"

typedef struct {
    cgw_timer timer;
    int64_t due_ms; /* CGW_NEVER while it is idle */
} alarm_clock;

static int64_t now_ms, last_due_ms;

static void ring(cgw_timer *timer)
{
    alarm_clock *alarm = CGW_OWNER(timer, alarm_clock, timer);
    assert_in_range(alarm->due_ms, last_due_ms, now_ms);
    last_due_ms = alarm->due_ms;
    alarm->due_ms = CGW_NEVER;
}

static void change(cgw_timers *timers, alarm_clock *alarm)
{
    int64_t due_ms = now_ms + random_below(300);
    switch (random_below(3)) {
    case 0:
        cgw_timer_set(timers, &alarm->timer, alarm->due_ms = due_ms);
        break;
    case 1:
        cgw_timer_hasten(timers, &alarm->timer, due_ms);
        alarm->due_ms = due_ms < alarm->due_ms ? due_ms : alarm->due_ms;
        break;
    default:
        cgw_timer_cancel(timers, &alarm->timer);
        alarm->due_ms = CGW_NEVER;
    }
}

TEST(each_timer_fires_once_in_order_and_never_early)
{
    alarm_clock alarms[100];
    cgw_timers timers = {0};
    for (size_t i = 0; i < CGW_COUNT(alarms); i++)
        alarms[i] = (alarm_clock){{.fire = ring}, CGW_NEVER};
    for (int step = 0; step < 20000; step++) {
        change(&timers, &alarms[random_below(CGW_COUNT(alarms))]);
        now_ms += random_below(3);
        cgw_timers_run(&timers, now_ms);
        int64_t next_ms = CGW_NEVER;
        for (size_t i = 0; i < CGW_COUNT(alarms); i++)
            next_ms = alarms[i].due_ms < next_ms ? alarms[i].due_ms : next_ms;
        assert_true(next_ms > now_ms);
        assert_int_equal(cgw_timers_next(&timers), next_ms);
    }
    cgw_timers_free(&timers);
}

TEST(the_heap_shrinks_as_its_timers_fire)
{
    static alarm_clock alarms[5000];
    cgw_timers timers = {0};
    for (size_t i = 0; i < CGW_COUNT(alarms); i++) {
        alarms[i] = (alarm_clock){{.fire = ring}, now_ms + random_below(1000)};
        cgw_timer_set(&timers, &alarms[i].timer, alarms[i].due_ms);
    }
    cgw_timers_run(&timers, now_ms += 1000);
    assert_int_equal(timers.count, 0);
    assert_in_range(timers.capacity, 0, 16);
    cgw_timers_free(&timers);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_timer_fires_once_in_order_and_never_early),
        cmocka_unit_test(the_heap_shrinks_as_its_timers_fire),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
