// $ clang --target=thumbv7a-linux-gnueabihf -O2 -funwind-tables -S -emit-llvm $FILE -o own.ll
// $ minillc -filetype=obj own.ll -o own.o && arm-linux-gnueabihf-gcc -static own.o -o own && qemu-arm own
// $ minillc -filetype=obj -O0 -function-sections own.ll -o own.o && arm-linux-gnueabihf-gcc -static own.o -o own && qemu-arm own
// $ minillc own.ll -o own.s && arm-linux-gnueabihf-gcc -static own.s -o own && qemu-arm own
// libgcc's unwinder walks through frames of every shape, and has to find each of them.
#include <stdarg.h>
#include <unwind.h>

#define FRAME __attribute__((noinline))
static _Unwind_Word starts[8];
static int depth;
volatile double scale = 1.5;

static _Unwind_Reason_Code note(struct _Unwind_Context *context, void *unused) {
    if (depth < 8) starts[depth++] = _Unwind_GetRegionStart(context);
    return _URC_NO_REASON;
}

FRAME int innermost(volatile char *bytes) { return _Unwind_Backtrace(note, 0) + bytes[0]; }
FRAME int large(int n) { volatile char bytes[70000]; bytes[0] = n; return innermost(bytes) + 1; }
FRAME int floats(int n) { double a = scale, b = scale; n = large(n); n += large(n); return n * a + b; }
FRAME int dynamic(int n) { volatile char bytes[n]; bytes[0] = 1; return floats(bytes[0]) + bytes[0]; }
FRAME int variadic(int n, ...) { va_list list; va_start(list, n); return dynamic(va_arg(list, int)) + n; }

int main(void) {
    void *expected[] = {innermost, large, floats, dynamic, variadic, main};
    variadic(1, 100);
    for (int i = 0; i < 6; i++)
        if (starts[i] >> 1 != (_Unwind_Word)expected[i] >> 1) return 1 + i;
    return 0;
}
