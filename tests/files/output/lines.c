int printf(const char *, ...);

// Prints an address within the call of it.
__attribute__((noinline)) void here(void) { printf("%lx\n", ((long)__builtin_return_address(0) & ~1L) - 2); }

static inline void inner(void) {
  here();
}

static inline void outer(void) {
  inner();
  here();
}

int main(void) {
  here();
  outer();
  here();
  return 0;
}

// Each address leads back to its line and its inlined calls, and the frame is described, by way of either format.
// $ for name in aarch64 arm; do machine $name; for own in obj:own.o asm:own.s; do \
//     clang --target=$triple -O2 -g -fno-pic -S -emit-llvm $FILE -o own.ll; \
//     minillc -filetype=${own%:*} -function-sections own.ll; \
//     run -no-pie ${own#*:} >addresses; $gnu-addr2line -fips -e program <addresses | once; \
//     llvm-dwarfdump-22 --verify --quiet program; llvm-dwarfdump-22 --debug-frame --eh-frame program >frames; \
//     grep -q "FDE.*pc=0*$($gnu-nm program | sed -n 's/^0*\(.*\) T main/\1/p')" frames; \
//   done; done
// > main at lines.c:16
// > inner at lines.c:7
// >  (inlined by) outer at lines.c:11
// >  (inlined by) main at lines.c:17
// > outer at lines.c:12
// >  (inlined by) main at lines.c:17
// > main at lines.c:18
//
// The code is the same without -g.
// $ for name in aarch64 arm; do machine $name; for g in -g -g0; do \
//     clang --target=$triple -O2 $g -S -emit-llvm $FILE -o - | minillc -O3 -filetype=obj -o own.o; \
//     llvm-objcopy-22 -O binary -j .text own.o text$g; \
//   done; cmp text-g text-g0; done
//
// Locations survive a stop in MIR.
// $ clang --target=aarch64-linux-gnu -O2 -g -S -emit-llvm $FILE -o - | minillc -stop-after=regalloc -o own.mir
// $ minillc -filetype=obj own.mir && llvm-dwarfdump-22 --debug-info own.o | grep -c DW_TAG_inlined_subroutine
// > 2
