; RUN: minillc -mtriple=armv7-linux-gnueabihf -relocation-model=pic %s -o - | FileCheck %s --check-prefixes=CHECK,BASE,FUSED
; RUN: minillc -mtriple=thumbv7-linux-gnueabihf -relocation-model=pic -mcpu=cortex-a15 %s -o - | FileCheck %s --check-prefixes=CHECK,A15,FUSED
; RUN: minillc -mtriple=thumbv7-linux-gnueabihf -relocation-model=pic -mcpu=cortex-a15 -mattr=-hwdiv,-vfp4 %s -o - | FileCheck %s --check-prefixes=CHECK,BASE,APART

; CHECK-LABEL: divide:
; BASE: bl __aeabi_idivmod
; BASE-NEXT: mov r0, r1
; BASE-NEXT: pop {r4, pc}
; A15: sdiv
; A15-NEXT: mls
define i32 @divide(i32 %a, i32 %b) {
  %r = srem i32 %a, %b
  ret i32 %r
}

; A function's own features count, unless -mattr takes them away.
; CHECK-LABEL: fused:
; FUSED: vfma.f64
; APART: vmla.f64
define double @fused(double %a, double %b, double %c) "target-features"="+vfp4d16" {
  %r = call double @llvm.fmuladd.f64(double %a, double %b, double %c)
  ret double %r
}

; The last float fills the gap before the double, and the `i64` skips r1.
; CHECK-LABEL: places:
; CHECK-DAG: vmov.f32 s0, s1
; CHECK-DAG: strd r2, r3, [r0, #0]
define float @places(float %a, double %b, float %c, ptr %p, i64 %n) {
  store i64 %n, ptr %p
  ret float %c
}

; A pair of words must be aligned, and so must a float.
; CHECK-LABEL: unaligned:
; CHECK-NOT: {{strd|vldr|vstr}}
; CHECK: bx lr
define double @unaligned(ptr %p, i64 %n) {
  %d = load double, ptr %p, align 1
  store i64 %n, ptr %p, align 2
  ret double %d
}

; CHECK-LABEL: carry:
; CHECK: adds r0, r0, r2
; CHECK-NEXT: adcs r1, r3
define i64 @carry(i64 %a, i64 %b) {
  %r = add i64 %a, %b
  ret i64 %r
}

; CHECK-LABEL: clear:
; CHECK: cbz r1
; CHECK-DAG: strb {{r[0-9]+}}, [r0], #1
; CHECK-DAG: subs r1, #1
; CHECK-NEXT: bne.n
define void @clear(ptr %start, i32 %count, i8 %byte) {
entry:
  %none = icmp eq i32 %count, 0
  br i1 %none, label %end, label %loop
loop:
  %p = phi ptr [%start, %entry], [%next, %loop]
  %n = phi i32 [%count, %entry], [%less, %loop]
  store i8 %byte, ptr %p
  %next = getelementptr i8, ptr %p, i32 1
  %less = add i32 %n, -1
  %done = icmp eq i32 %less, 0
  br i1 %done, label %end, label %loop
end:
  ret void
}

; CHECK-LABEL: least:
; CHECK: cmp
; CHECK-NEXT: it
; CHECK-NEXT: mov{{lt|ge}}
define i32 @least(i32 %a, i32 %b) {
  %r = call i32 @llvm.smin.i32(i32 %a, i32 %b)
  ret i32 %r
}

@elsewhere = external global i32

; CHECK-LABEL: table:
; CHECK: tbb [pc, r0]
; CHECK: .long elsewhere(GOT_PREL)
define void @table(i32 %n, ptr %p) {
  switch i32 %n, label %end [ i32 0, label %a  i32 1, label %b  i32 2, label %c  i32 3, label %a
                              i32 4, label %b  i32 5, label %c  i32 6, label %a  i32 7, label %b ]
a:
  store i32 1, ptr @elsewhere
  br label %end
b:
  store i32 2, ptr %p
  br label %end
c:
  store i32 3, ptr %p
  br label %end
end:
  ret void
}
