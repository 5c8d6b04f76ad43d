#include "base/hash.h"

#include <endian.h>

#include "base/random.h"

static uint64_t process_key[2];

__attribute__((constructor)) static void choose_key(void)
{
    process_key[0] = cgw_random();
    process_key[1] = cgw_random();
}

static inline uint64_t rotate(uint64_t word, int bits)
{
    return word << bits | word >> (64 - bits);
}

static inline void mix(uint64_t v[4])
{
    v[0] += v[1];
    v[2] += v[3];
    v[1] = rotate(v[1], 13) ^ v[0];
    v[3] = rotate(v[3], 16) ^ v[2];
    v[0] = rotate(v[0], 32) + v[3];
    v[2] += v[1];
    v[1] = rotate(v[1], 17) ^ v[2];
    v[3] = rotate(v[3], 21) ^ v[0];
    v[2] = rotate(v[2], 32);
}

static inline void absorb(uint64_t v[4], uint64_t word)
{
    v[3] ^= word;
    mix(v);
    v[0] ^= word;
}

static uint64_t siphash(uint64_t key0, uint64_t key1, cgw_text bytes)
{
    uint64_t v[4] = {key0 ^ 0x736f6d6570736575, key1 ^ 0x646f72616e646f6d, key0 ^ 0x6c7967656e657261,
                     key1 ^ 0x7465646279746573};
    size_t at = 0;
    for (uint64_t word = 0; bytes.len - at >= sizeof word; at += sizeof word) {
        memcpy(&word, bytes.at + at, sizeof word);
        absorb(v, le64toh(word));
    }
    uint64_t last = (uint64_t)bytes.len << 56;
    for (int shift = 0; at < bytes.len; at++, shift += 8)
        last |= (uint64_t)(unsigned char)bytes.at[at] << shift;
    absorb(v, last);
    v[2] ^= 0xff;
    for (int round = 0; round < 3; round++)
        mix(v);
    return v[0] ^ v[1] ^ v[2] ^ v[3];
}

uint64_t cgw_hash(cgw_text bytes)
{
    return siphash(process_key[0], process_key[1], bytes);
}

uint64_t cgw_hash_stable(uint64_t seed, cgw_text bytes)
{
    return siphash(seed, 0, bytes);
}
