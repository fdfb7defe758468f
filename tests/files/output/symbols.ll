; RUN: minillc -filetype=obj %s -o %t.o && llvm-objdump-22 -t %t.o | FileCheck %s
; RUN: minillc %s -o %t.s && aarch64-linux-gnu-as %t.s -o %t.o && llvm-objdump-22 -t %t.o | FileCheck %s
; RUN: llvm-mc-22 -triple=aarch64 -filetype=obj %t.s -o %t.o && llvm-objdump-22 -t %t.o | FileCheck %s
; The object and both assemblers agree on each symbol's binding, section, size and visibility.

$grouped = comdat any
; CHECK-DAG: g O .data 0000000000000010 plain
@plain = global { i32, ptr } { i32 1, ptr @secret }
@secret = private constant [3 x i8] c"a\22\00"
; CHECK-DAG: l O .bss 0000000100000000 huge
@huge = internal global [4294967296 x i8] zeroinitializer
; CHECK-DAG: w O .rodata 0000000000000004 .hidden tiny name; é
@"tiny name; é" = weak hidden constant i32 trunc (i64 sub (i64 ptrtoint (ptr @plain to i64), i64 ptrtoint (ptr @"tiny name; é" to i64)) to i32)
; CHECK-DAG: g O own 0000000000000008 .protected placed
@placed = protected global ptr @absent, section "own"
; CHECK-DAG: O *COM* {{.*}} tentative
@tentative = common global i64 0
; CHECK-DAG: w *UND* 0000000000000000 absent
@absent = extern_weak global i8
; CHECK-DAG: {{0+}}8 g O .data {{.*}} second
@second = alias ptr, getelementptr (i8, ptr @plain, i64 8)

; CHECK-DAG: w F .text.grouped 0000000000000004 grouped
define linkonce_odr void @grouped() comdat {
  ret void
}
