; RUN: minillc -stop-after=irtranslator %s -o - | FileCheck %s

declare void @takes(ptr sret(i64), i8 signext, i128, [2 x double], ptr byval([3 x i64]))
declare i32 @next(i32)

; The declaration's attributes hold for the call. The pair skips x1, to start at an even register.
; CHECK-LABEL: name: arguments
; CHECK: maxCallFrameSize: 32
; CHECK: G_STORE
; CHECK: G_SEXT
; CHECK: $x8 = COPY
; CHECK-NEXT: $w0 = COPY
; CHECK-NEXT: $x2 = COPY
; CHECK-NEXT: $x3 = COPY
; CHECK-NEXT: $d0 = COPY
; CHECK-NEXT: $d1 = COPY
; CHECK-NEXT: BL @takes, csr_aarch64_aapcs
define void @arguments(ptr %p, i8 %c, i128 %w, [2 x double] %pair) {
  call void @takes(ptr %p, i8 %c, i128 %w, [2 x double] %pair, ptr %p)
  ret void
}

; A call is in tail position also when its result is returned through a phi.
; CHECK-LABEL: name: through_phi
; CHECK: TCRETURNdi @next, 0
; CHECK-NOT: BL
define i32 @through_phi(i1 %c, i32 %n) {
  br i1 %c, label %call, label %done
call:
  %r = tail call i32 @next(i32 %n)
  br label %done
done:
  %v = phi i32 [ 0, %0 ], [ %r, %call ]
  ret i32 %v
}

; CHECK-LABEL: name: not_last
; CHECK: BL @next
define i32 @not_last(i32 %n) {
  %r = tail call i32 @next(i32 %n)
  ret i32 %n
}
