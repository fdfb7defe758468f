__attribute__((retain, used)) static int kept_code(void) { return 1; }
__attribute__((retain, used)) static int kept_data = 2;
__attribute__((retain, used, section("list"))) static int kept_named = 3;
__attribute__((used, section("list"))) static int neighbour = 4;
__attribute__((used)) static int dropped = 5;
int main(void) { return 0; }

// The linker keeps what is retained and its neighbour in the section, and drops the rest.
// $ for name in aarch64 arm; do machine $name; for own in obj:own.o asm:own.s; do \
//     clang --target=$triple -O2 -S -emit-llvm $FILE -o own.ll; minillc -data-sections -filetype=${own%:*} own.ll; \
//     run -Wl,--gc-sections ${own#*:}; $gnu-nm program | grep -oE 'kept_\w+|neighbour|dropped' | once; \
//   done; done
// > kept_code
// > kept_data
// > kept_named
// > neighbour
