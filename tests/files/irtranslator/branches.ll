; Weights of 1 and 3 become probabilities of a quarter and three quarters.
; $ minillc -stop-after=irtranslator $FILE -o - | grep successors | sed -n 1p
; >     successors: %bb.1(0x20000000), %bb.2(0x60000000)
define void @weights(i1 %c) {
  br i1 %c, label %a, label %b, !prof !0
a:
  ret void
b:
  ret void
}

; Dense cases become a bounds check and a jump table.
; $ mir dense -stop-after=irtranslator
; > bb.0:
; >   liveins: $w0
; >   %10:_(s32) = G_CONSTANT i32 2
; >   %9:_(s32) = G_CONSTANT i32 1
; >   %8:_(s32) = G_CONSTANT i32 3
; >   %7:_(s32) = G_CONSTANT i32 4
; >   %6:_(p0) = G_JUMP_TABLE %jump-table.0
; >   %3:_(s32) = G_CONSTANT i32 9
; >   %1:_(s32) = G_CONSTANT i32 -10
; >   %0:_(s32) = COPY $w0
; >   %2:_(s32) = G_ADD %0, %1
; >   %4:_(s1) = G_ICMP intpred(ugt), %2, %3
; >   G_BRCOND %4, %bb.1
; >   G_BR %bb.5
; > bb.5:
; >   %5:_(s64) = G_ZEXT %2
; >   G_BRJT %6, %jump-table.0, %5
; > bb.1:
; >   $w0 = COPY %7
; >   RET_ReallyLR implicit $w0
; > bb.4:
; >   $w0 = COPY %8
; >   RET_ReallyLR implicit $w0
; > bb.2:
; >   $w0 = COPY %9
; >   RET_ReallyLR implicit $w0
; > bb.3:
; >   $w0 = COPY %10
; >   RET_ReallyLR implicit $w0
define i32 @dense(i32 %k) {
  switch i32 %k, label %d [ i32 10, label %a  i32 11, label %b  i32 12, label %c  i32 13, label %a
                            i32 14, label %b  i32 16, label %c  i32 17, label %a  i32 19, label %b ]
a: ret i32 1
b: ret i32 2
c: ret i32 3
d: ret i32 4
}

; One target for scattered small cases is a test of bit 1, 4 or 9.
; $ mir bits -stop-after=irtranslator
; > bb.0:
; >   liveins: $w0
; >   %7:_(s32) = G_CONSTANT i32 1
; >   %6:_(s32) = G_CONSTANT i32 4
; >   %3:_(s32) = G_CONSTANT i32 530
; >   %1:_(s32) = G_CONSTANT i32 9
; >   %0:_(s32) = COPY $w0
; >   %2:_(s1) = G_ICMP intpred(ugt), %0, %1
; >   G_BRCOND %2, %bb.1
; >   G_BR %bb.3
; > bb.3:
; >   %4:_(s32) = G_LSHR %3, %0
; >   %5:_(s1) = G_TRUNC %4
; >   G_BRCOND %5, %bb.2
; >   G_BR %bb.1
; > bb.1:
; >   $w0 = COPY %6
; >   RET_ReallyLR implicit $w0
; > bb.2:
; >   $w0 = COPY %7
; >   RET_ReallyLR implicit $w0
define i32 @bits(i32 %k) {
  switch i32 %k, label %d [ i32 1, label %a  i32 4, label %a  i32 9, label %a ]
a: ret i32 1
d: ret i32 4
}

!0 = !{!"branch_weights", i32 1, i32 3}
