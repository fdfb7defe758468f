; A loaded byte is known to be zero-extended; a sum of two is not.
; $ mir narrow -stop-after=legalizer
; > bb.0:
; >   liveins: $x0
; >   %5:_(s32) = G_CONSTANT i32 255
; >   %0:_(p0) = COPY $x0
; >   %1:_(s32) = G_ZEXTLOAD %0 :: (load (s8))
; >   %2:_(s32) = G_ADD %1, %1
; >   %6:_(s32) = G_AND %2, %5
; >   %3:_(s32) = G_UDIV %6, %1
; >   $w0 = COPY %3
; >   RET_ReallyLR implicit $w0
define i8 @narrow(ptr %p) {
  %a = load i8, ptr %p
  %b = add i8 %a, %a
  %c = udiv i8 %b, %a
  ret i8 %c
}

; A 128-bit value is split into two registers, and its division calls the library.
; $ mir wide -stop-after=legalizer
; > bb.0:
; >   liveins: $x0, $x1, $x2, $x3
; >   %0:_(s64) = COPY $x0
; >   %1:_(s64) = COPY $x1
; >   %2:_(s64) = COPY $x2
; >   %3:_(s64) = COPY $x3
; >   %10:_(s64) = G_XOR %0, %2
; >   %11:_(s64) = G_XOR %1, %3
; >   $x0 = COPY %10
; >   $x1 = COPY %11
; >   $x2 = COPY %2
; >   $x3 = COPY %3
; >   BL &__divti3, csr_aarch64_aapcs, implicit-def $lr, implicit $sp, implicit $x0, implicit $x1, implicit $x2, implicit $x3, implicit-def $x0, implicit-def $x1
; >   %16:_(s64) = COPY $x0
; >   %17:_(s64) = COPY $x1
; >   $x0 = COPY %16
; >   $x1 = COPY %17
; >   RET_ReallyLR implicit $x0, implicit $x1
define i128 @wide(i128 %a, i128 %b) {
  %c = xor i128 %a, %b
  %d = sdiv i128 %c, %b
  ret i128 %d
}

; A division by a constant is a multiplication.
; $ mir by_constant -stop-after=legalizer
; > bb.0:
; >   liveins: $w0
; >   %5:_(s32) = G_CONSTANT i32 3
; >   %3:_(s32) = G_CONSTANT i32 -858993459
; >   %1:_(s32) = G_CONSTANT i32 10
; >   %0:_(s32) = COPY $w0
; >   %4:_(s32) = G_UMULH %0, %3
; >   %6:_(s32) = G_LSHR %4, %5
; >   $w0 = COPY %6
; >   RET_ReallyLR implicit $w0
define i32 @by_constant(i32 %a) {
  %q = udiv i32 %a, 10
  ret i32 %q
}
