; The extension moves up into the load, which stays above the store.
; $ mir extends -stop-after=combiner
; > bb.0:
; >   liveins: $x0, $x1
; >   %0:_(p0) = COPY $x0
; >   %1:_(p0) = COPY $x1
; >   %3:_(s64) = G_SEXTLOAD %0 :: (load (s16))
; >   G_STORE %0, %1 :: (store (s64))
; >   $x0 = COPY %3
; >   RET_ReallyLR implicit $x0
define i64 @extends(ptr %p, ptr %q) {
  %a = load i16, ptr %p
  store ptr %p, ptr %q
  %b = sext i16 %a to i64
  ret i64 %b
}

; A mask makes its load narrower, unless that is volatile.
; $ mir narrows -stop-after=combiner
; > bb.0:
; >   liveins: $x0
; >   %2:_(s32) = G_CONSTANT i32 255
; >   %0:_(p0) = COPY $x0
; >   %3:_(s32) = G_ZEXTLOAD %0 :: (load (s8), align 4)
; >   %4:_(s32) = G_LOAD %0 :: (volatile load (s32))
; >   %5:_(s32) = G_AND %4, %2
; >   %6:_(s32) = G_MUL %3, %5
; >   $w0 = COPY %6
; >   RET_ReallyLR implicit $w0
define i32 @narrows(ptr %p) {
  %a = load i32, ptr %p
  %b = and i32 %a, 255
  %c = load volatile i32, ptr %p
  %d = and i32 %c, 255
  %e = mul i32 %b, %d
  ret i32 %e
}

; Where %n was found to be 0, the phi takes %n and needs no constant.
; $ mir tested -stop-after=combiner
; > bb.0:
; >   liveins: $w0, $x1
; >   %2:_(s32) = G_CONSTANT i32 0
; >   %0:_(s32) = COPY $w0
; >   %1:_(p0) = COPY $x1
; >   %3:_(s32) = G_ICMP intpred(eq), %0, %2
; >   G_BRCOND %3, %bb.1
; >   G_BR %bb.2
; > bb.2:
; >   %4:_(s32) = G_LOAD %1 :: (load (s32))
; >   G_BR %bb.1
; > bb.1:
; >   %5:_(s32) = G_PHI %0, %bb.0, %4, %bb.2
; >   $w0 = COPY %5
; >   RET_ReallyLR implicit $w0
define i32 @tested(i32 %n, ptr %p) {
  %zero = icmp eq i32 %n, 0
  br i1 %zero, label %join, label %other
other:
  %m = load i32, ptr %p
  br label %join
join:
  %r = phi i32 [ 0, %0 ], [ %m, %other ]
  ret i32 %r
}
