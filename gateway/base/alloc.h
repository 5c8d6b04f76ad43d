/* alloc.h: allocation that does not fail. Every queue has a bound, so running out of memory means
 * that the limits exceed the machine: the process says so and aborts. Release with free(). */
#pragma once

#include <stddef.h>
#include <stdlib.h>

#define CGW_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define CGW_NEW(type) ((type *)cgw_alloc(sizeof(type)))
/* The struct that holds `pointer` as its `member`. */
#define CGW_OWNER(pointer, type, member) ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

/* In front of a local pointer: it is freed when its block ends. Give it a value where it is declared. */
#define CGW_AUTO_FREE __attribute__((cleanup(cgw_free_at)))
static inline void cgw_free_at(void *pointer)
{
    free(*(void **)pointer);
}

/* Zeroed. */
__attribute__((returns_nonnull)) void *cgw_alloc(size_t size);
/* Like reallocarray: new space is not zeroed. */
__attribute__((returns_nonnull)) void *cgw_resize(void *block, size_t count, size_t size);
/* Makes room for one more in an array of `count`, which has only ever been sized by this function. */
static inline void *cgw_grow(void *array, size_t count, size_t size)
{
    return count & (count - 1) ? array : cgw_resize(array, 2 * count + 1, size);
}
/* NULL gives NULL. */
char *cgw_strdup(const char *string);
__attribute__((format(printf, 1, 2), returns_nonnull)) char *cgw_format(const char *format, ...);
