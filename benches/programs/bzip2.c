#include "bzlib.h"
#include "text.h"

int main(void) {
    unsigned size = 600000, length = 2 * size, restored = size;
    char *text = make_text(size), *packed = malloc(length), *unpacked = malloc(size);
    if (BZ2_bzBuffToBuffCompress(packed, &length, text, size, 4, 0, 0)) return 1;
    if (BZ2_bzBuffToBuffDecompress(unpacked, &restored, packed, length, 0, 0)) return 1;
    printf("%u %d\n", length, memcmp(text, unpacked, size));
}
