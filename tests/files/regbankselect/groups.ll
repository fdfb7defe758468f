; The loads and the select follow the addition that uses them. The integer use gets a copy.
; $ mir -stop-after=regbankselect
; > bb.0:
; >   liveins: $w0, $x1, $x2
; >   %8:gpr(s64) = G_CONSTANT i64 52
; >   %0:gpr(s32) = COPY $w0
; >   %1:gpr(p0) = COPY $x1
; >   %2:gpr(p0) = COPY $x2
; >   %4:fpr(s64) = G_LOAD %1 :: (load (s64))
; >   %5:fpr(s64) = G_LOAD %2 :: (load (s64))
; >   %6:fpr(s64) = G_SELECT %0, %4, %5
; >   %7:fpr(s64) = G_FADD %6, %6
; >   %10:gpr(s64) = COPY %7
; >   %9:gpr(s64) = G_LSHR %10, %8
; >   $x0 = COPY %9
; >   RET_ReallyLR implicit $x0
define i64 @f(i1 %c, ptr %p, ptr %q) {
  %a = load double, ptr %p
  %b = load double, ptr %q
  %s = select i1 %c, double %a, double %b
  %t = fadd double %s, %s
  %bits = bitcast double %t to i64
  %r = lshr i64 %bits, 52
  ret i64 %r
}
