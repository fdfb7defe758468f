// RUN: clang --target=aarch64-linux-gnu -O1 -fno-inline -S -emit-llvm %s -o %t.ll && minillc -O3 -relocation-model=pic %t.ll -o %t.s && aarch64-linux-gnu-gcc -static %t.s -o %t && qemu-aarch64 %t
// RUN: clang --target=thumbv7-linux-gnueabihf -O1 -fno-inline -S -emit-llvm %s -o %t.arm.ll && minillc -O3 -filetype=obj %t.arm.ll -o %t.o && arm-linux-gnueabihf-gcc -static %t.o -o %t && qemu-arm %t
// RUN: minillc -O2 %t.ll -o - | FileCheck %s
// Three fast paths that need no frame.
// CHECK-LABEL: {{^}}push:
// CHECK-NOT: sp
// CHECK: ret
// CHECK-LABEL: {{^}}push_global:
// CHECK-NOT: sp
// CHECK: ret
// CHECK-LABEL: {{^}}decode:
// CHECK-NOT: sp
// CHECK-COUNT-2: ret
// CHECK: [sp
// CHECK: bl _exit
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
