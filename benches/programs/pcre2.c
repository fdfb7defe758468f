#include "pcre2.h"
#include "text.h"

int main(void) {
    const char *patterns[] = {"\\b(\\w)\\w*\\1\\b", "[aeiou]{2}\\w+?s", "(?i)(AB|CD|EF)+\\w*", "(?m)^(\\w+) (\\w+).*$"};
    const unsigned size = 100000;
    PCRE2_SPTR text = (PCRE2_SPTR)make_text(size);
    pcre2_match_data *match = pcre2_match_data_create(4, NULL);
    for (int index = 0; index < 4; index++) {
        int error, count = 0;
        PCRE2_SIZE at;
        pcre2_code *code = pcre2_compile((PCRE2_SPTR)patterns[index], PCRE2_ZERO_TERMINATED, 0, &error, &at, NULL);
        for (at = 0; pcre2_match(code, text, size, at, 0, match, NULL) > 0; count++)
            at = pcre2_get_ovector_pointer(match)[1];
        printf("%d\n", count);
    }
}
