volatile int sink;

__attribute__((noinline)) void leaf(int *words) { sink = words[0]; }

__attribute__((always_inline)) static inline void inlined(int *words) { leaf(words); }

// The frame is of a size that only the frame pointer tells, and is built only past the early return.
__attribute__((noinline)) int middle(int count) {
  if (count < 0) return 0;
  int words[count];
  words[0] = count;
  inlined(words);
  return words[0] + sink;
}

int main(int count, char **words) {
  return middle(count + 9) != 20;
}

// A debugger finds the same frames on both processors, optimised or not.
// $ for name in aarch64 arm; do machine $name; for level in -O0 -O3; do \
//     clang --target=$triple $level -g -S -emit-llvm $FILE -o - | minillc $level -filetype=obj -o own.o; \
//     $gnu-gcc -static own.o -o program; rm -f socket; timeout 60 $qemu -g socket program >/dev/null 2>&1 & \
//     timeout 60 sh -c 'until [ -S socket ]; do sleep 0.1; done'; \
//     gdb-multiarch -nx -batch -ex 'target remote socket' -ex 'break leaf' -ex continue -ex backtrace -ex kill program \
//       | sed -nE 's/^(#[0-9]) .* (\w+) \(\) at .*(backtrace.c:[0-9]+)/\1 \2 \3/p' | once; \
//   done; done
// > #0 leaf backtrace.c:3
// > #1 inlined backtrace.c:5
// > #2 middle backtrace.c:12
// > #3 main backtrace.c:17
