; RUN: minillc -stop-after=regalloc %s -o - | FileCheck %s

declare void @pair(i64, i64)
@place = internal global i64 0

; CHECK-LABEL: name: swaps
; CHECK-COUNT-3: = COPY
; CHECK-NEXT: BL @pair
define void @swaps(i64 %a, i64 %b) {
  call void @pair(i64 %b, i64 %a)
  ret void
}

; The loop's value is one web, which stays in x0 and goes to memory only around the cold call.
; CHECK-LABEL: name: cold_call
; CHECK-NOT: COPY
; CHECK: STRXui renamable $x0, %stack.0
; CHECK: BL @pair
; CHECK-NEXT: $x0 = LDRXui %stack.0
; CHECK-NOT: COPY
; CHECK: RET
define i64 @cold_call(i64 %n) {
  br label %loop
loop:
  %i = phi i64 [ %n, %0 ], [ %j, %next ]
  %j = mul i64 %i, %i
  %rare = icmp eq i64 %j, 9
  br i1 %rare, label %call, label %next, !prof !0
call:
  call void @pair(i64 1, i64 2)
  br label %next
next:
  %more = icmp ult i64 %j, 99
  br i1 %more, label %loop, label %done
done:
  ret i64 %j
}

; An address is made again after a call, not kept across it.
; CHECK-LABEL: name: remakes
; CHECK: stack: []
; CHECK: $x0 = MOVaddr
; CHECK: BL @pair
; CHECK: $x0 = MOVaddr
define ptr @remakes() {
  call void @pair(i64 ptrtoint (ptr @place to i64), i64 0)
  ret ptr @place
}
!0 = !{!"branch_weights", i32 1, i32 10000}
