// Three fast paths that need no frame.
struct V { int *p, *end; };
static int room[8]; int *top = room; volatile int grown;
void _exit(int) __attribute__((noreturn));
void grow(struct V *v) { grown++; v->p = room; v->end = room + 8; }
void refill(void) { grown++; top = room; }
void push(struct V *v, int x) {
  if (__builtin_expect(v->p == v->end, 0)) grow(v);
  *v->p++ = x;
}
void push_global(int x) {
  if (__builtin_expect(top == room + 8, 0)) refill();
  *top++ = x;
}
int decode(int k, int *t) {
  if (k == 1) return t[0];
  if (k == 7) return t[1] + 4;
  if (k > 90) return 0;
  _exit(9);
}
int main(void) {
  struct V v = {0, 0};
  push(&v, 3); push(&v, 4);
  if (decode(grown, room) != 3 || decode(grown + 6, room) != 8) return 1;
  for (int i = 0; i < 9; i++) push_global(i);
  return grown != 2 || room[0] != 8;
}

// $ compile_and_run '-O1 -fno-inline' '-O3 -relocation-model=pic'
//
// No fast path touches the stack pointer before it returns.
// $ clang --target=aarch64-linux-gnu -O1 -fno-inline -S -emit-llvm $FILE -o own.ll
// $ for name in push push_global decode; do FILE=own.ll code $name | grep -E ':$|sp|ret|bl' | grep -v LBB; done
// > push:
// > 	ret
// > 	stp	x29, x30, [sp, #-32]!
// > 	mov	x29, sp
// > 	str	x0, [sp, #24]
// > 	str	w1, [sp, #16]
// > 	bl	grow
// > 	ldr	w1, [sp, #16]
// > 	ldr	x0, [sp, #24]
// > 	ldp	x29, x30, [sp], #32
// > push_global:
// > 	ret
// > 	stp	x29, x30, [sp, #-32]!
// > 	mov	x29, sp
// > 	str	w0, [sp, #16]
// > 	bl	refill
// > 	ldr	w0, [sp, #16]
// > 	ldp	x29, x30, [sp], #32
// > decode:
// > 	ret
// > 	ret
// > 	stp	x29, x30, [sp, #-16]!
// > 	mov	x29, sp
// > 	bl	_exit
