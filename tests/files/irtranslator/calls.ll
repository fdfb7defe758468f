declare void @takes(ptr sret(i64), i8 signext, i128, [2 x double], ptr byval([3 x i64]))
declare i32 @next(i32)

; The declaration's attributes hold for the call. The pair skips x1, to start at an even register.
; $ mir arguments -stop-after=irtranslator
; > bb.0:
; >   liveins: $x0, $w1, $x2, $x3, $d0, $d1
; >   %10:_(s64) = G_CONSTANT i64 16
; >   %0:_(p0) = COPY $x0
; >   %1:_(s32) = COPY $w1
; >   %2:_(s64) = COPY $x2
; >   %3:_(s64) = COPY $x3
; >   %4:_(s64) = COPY $d0
; >   %5:_(s64) = COPY $d1
; >   %6:_(s8) = G_TRUNC %1
; >   %7:_(s128) = G_MERGE_VALUES %2, %3
; >   %8:_(p0) = COPY $sp
; >   %9:_(<2 x s64>) = G_LOAD %0 :: (load (s128), align 8)
; >   %11:_(p0) = G_PTR_ADD %0, %10
; >   %12:_(s64) = G_LOAD %11 :: (load (s64))
; >   G_STORE %9, %8 :: (store (s128), align 8)
; >   %13:_(p0) = G_PTR_ADD %8, %10
; >   G_STORE %12, %13 :: (store (s64))
; >   %14:_(s32) = G_SEXT %6
; >   %15:_(s64), %16:_(s64) = G_UNMERGE_VALUES %7
; >   $x8 = COPY %0
; >   $w0 = COPY %14
; >   $x2 = COPY %15
; >   $x3 = COPY %16
; >   $d0 = COPY %4
; >   $d1 = COPY %5
; >   BL @takes, csr_aarch64_aapcs, implicit-def $lr, implicit $sp, implicit $x8, implicit $w0, implicit $x2, implicit $x3, implicit $d0, implicit $d1
; >   RET_ReallyLR
define void @arguments(ptr %p, i8 %c, i128 %w, [2 x double] %pair) {
  call void @takes(ptr %p, i8 %c, i128 %w, [2 x double] %pair, ptr %p)
  ret void
}

; A call is in tail position also when its result is returned through a phi.
; $ mir through_phi -stop-after=irtranslator
; > bb.0:
; >   liveins: $w0, $w1
; >   %4:_(s32) = G_CONSTANT i32 0
; >   %0:_(s32) = COPY $w0
; >   %1:_(s32) = COPY $w1
; >   %2:_(s1) = G_TRUNC %0
; >   G_BRCOND %2, %bb.1
; >   G_BR %bb.2
; > bb.1:
; >   $w0 = COPY %1
; >   TCRETURNdi @next, 0, implicit $sp, implicit $w0
; > bb.2:
; >   %3:_(s32) = G_PHI %4, %bb.0
; >   $w0 = COPY %3
; >   RET_ReallyLR implicit $w0
define i32 @through_phi(i1 %c, i32 %n) {
  br i1 %c, label %call, label %done
call:
  %r = tail call i32 @next(i32 %n)
  br label %done
done:
  %v = phi i32 [ 0, %0 ], [ %r, %call ]
  ret i32 %v
}

; A call with work after it stays a call.
; $ mir not_last -stop-after=irtranslator
; > bb.0:
; >   liveins: $w0
; >   %0:_(s32) = COPY $w0
; >   $w0 = COPY %0
; >   BL @next, csr_aarch64_aapcs, implicit-def $lr, implicit $sp, implicit $w0, implicit-def $w0
; >   %1:_(s32) = COPY $w0
; >   $w0 = COPY %0
; >   RET_ReallyLR implicit $w0
define i32 @not_last(i32 %n) {
  %r = tail call i32 @next(i32 %n)
  ret i32 %n
}
