// Two objects that both have an inline variable link together, and construct it once.
// $ for name in aarch64 arm; do machine $name; for type in obj:o asm:s; do \
//     for part in 1 2; do \
//       clang --target=$triple -x c++ -std=c++17 -fno-exceptions -fno-threadsafe-statics -DPART=$part -S -emit-llvm $FILE -o - \
//         | minillc -filetype=${type%:*} -o $part.${type#*:}; \
//     done; run 1.${type#*:} 2.${type#*:} | once; \
//   done; done
// > constructed
extern "C" int puts(const char *);
inline int constructed = puts("constructed");
#if PART == 1
int main() { return constructed < 0; }
#endif
