// RUN: for m in aarch64 arm; do machine $m; clang --target=$triple -O2 -S -emit-llvm %s -o %t.ll && minillc -data-sections %t.ll && minillc -data-sections -filetype=obj %t.ll || exit; for own in %t.s %t.o; do run -Wl,--gc-sections $own && $gnu-nm program | FileCheck %s --implicit-check-not=dropped || exit; done; done
// CHECK: kept_code
// CHECK: kept_data
// CHECK: kept_named
__attribute__((retain, used)) static int kept_code(void) { return 1; }
__attribute__((retain, used)) static int kept_data = 2;
__attribute__((retain, used, section("list"))) static int kept_named = 3;
__attribute__((used, section("list"))) static int neighbour = 4;
__attribute__((used)) static int dropped = 5;
int main(void) { return 0; }
