// What the workloads read: repeatable text of made-up words, of which a few are common and most are rare.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static unsigned shuffle(unsigned x) {
    x ^= x << 13;
    x ^= x >> 17;
    return x ^ x << 5;
}

static char *make_text(unsigned size) {
    char *text = malloc(size + 16), *next = text;
    for (unsigned seed = 2027; next < text + size; *next++ = seed % 11 ? ' ' : '\n') {
        seed = shuffle(seed);
        unsigned word = 1 + (seed >> 8) % (8u << seed % 11);
        for (int length = 2 + word % 7; length > 0; length--) *next++ = 'a' + (word = shuffle(word)) % 26;
    }
    return text;
}
