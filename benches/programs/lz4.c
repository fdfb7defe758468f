#include "lz4hc.h"
#include "text.h"

int main(void) {
    const int size = 1000000;
    char *text = make_text(size), *packed = malloc(2 * size), *unpacked = malloc(size);
    for (int level = 0; level < 9; level += 4) {
        int length = level ? LZ4_compress_HC(text, packed, size, 2 * size, level)
                           : LZ4_compress_default(text, packed, size, 2 * size);
        if (LZ4_decompress_safe(packed, unpacked, length, size) != size) return 1;
        printf("%d %d\n", length, memcmp(text, unpacked, size));
    }
}
