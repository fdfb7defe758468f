#include "text.h"
#include "zlib.h"

int main(void) {
    const unsigned size = 600000;
    Bytef *text = (Bytef *)make_text(size), *packed = malloc(2 * size), *unpacked = malloc(size);
    for (int level = 2; level < 9; level += 3) {
        uLongf length = 2 * size, restored = size;
        if (compress2(packed, &length, text, size, level) || uncompress(unpacked, &restored, packed, length)) return 1;
        printf("%lu %lx %d\n", length, crc32(0, packed, length), memcmp(text, unpacked, size));
    }
}
