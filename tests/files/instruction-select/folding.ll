; RUN: minillc %s -o - | FileCheck %s

@table = internal global [8 x i32] zeroinitializer
@elsewhere = external global i32

; CHECK-LABEL: addresses:
; CHECK: ldr {{w[0-9]+}}, [x0, w1, sxtw #2]
; CHECK: ldur {{w[0-9]+}}, [x0, #-4]
; CHECK: ldr {{w[0-9]+}}, [{{x[0-9]+}}, :lo12:table+8]
; CHECK: :got_lo12:elsewhere
define void @addresses(ptr %p, i32 %i) {
  %a = getelementptr i32, ptr %p, i32 %i
  load volatile i32, ptr %a
  %b = getelementptr i32, ptr %p, i64 -1
  load volatile i32, ptr %b
  load volatile i32, ptr getelementptr (i8, ptr @table, i64 8)
  load volatile i32, ptr @elsewhere
  ret void
}

; CHECK-LABEL: operands:
; CHECK: add [[A:x[0-9]+]], x0, x1, lsl #3
; CHECK-NEXT: sub [[B:x[0-9]+]], [[A]], #5, lsl #12
; CHECK-NEXT: and x0, [[B]], #0xff00ff00ff00ff
define i64 @operands(i64 %a, i64 %b) {
  %s = shl i64 %b, 3
  %t = add i64 %s, %a
  %u = add i64 %t, -20480
  %v = and i64 %u, u0x00ff00ff00ff00ff
  ret i64 %v
}

; CHECK-LABEL: selects:
; CHECK: cmp w0, w1
; CHECK-NEXT: ccmp w2, #7, #0, lt
; CHECK-NEXT: csinc w0, w0, w1, eq
define i32 @selects(i32 %a, i32 %b, i32 %c) {
  %less = icmp slt i32 %a, %b
  %seven = icmp eq i32 %c, 7
  %both = and i1 %less, %seven
  %next = add i32 %b, 1
  %r = select i1 %both, i32 %a, i32 %next
  ret i32 %r
}

; The test is folded into the branch from another block.
; CHECK-LABEL: branches:
; CHECK: cb{{n?}}z x1
; CHECK: tb{{n?}}z w0, #5
define i32 @branches(i32 %a, ptr %p) {
  %bit = and i32 %a, 32
  %clear = icmp eq i32 %bit, 0
  %null = icmp eq ptr %p, null
  br i1 %null, label %one, label %more
more:
  br i1 %clear, label %two, label %one
one:
  ret i32 1
two:
  ret i32 2
}
