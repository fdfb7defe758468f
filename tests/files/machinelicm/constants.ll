; The constant of every round leaves the loop and is shared. That of a rare round stays.
; $ mir -stop-after=machinelicm
; > bb.0:
; >   liveins: $x0
; >   %0:gpr64common = COPY $x0
; >   %10:gpr32common = MOVi32imm 1234567
; >   B %bb.1
; > bb.1:
; >   STRWui %10, %0, 0 :: (volatile store (s32))
; >   %9:gpr32common = COPY %10
; >   STRWui %9, %0, 0 :: (volatile store (s32))
; >   %2:gpr32common = LDRBBui %0, 0 :: (volatile load (s8))
; >   $wzr = SUBSWri %2, 1, 0, implicit-def $nzcv
; >   Bcc 0, %bb.2, implicit $nzcv
; >   B %bb.3
; > bb.2:
; >   %8:gpr32common = MOVi32imm 7654321
; >   STRWui %8, %0, 0 :: (volatile store (s32))
; >   B %bb.3
; > bb.3:
; >   CBZW %2, %bb.4
; >   B %bb.1
; > bb.4:
; >   RET_ReallyLR
define void @f(ptr %p) {
  br label %loop
loop:
  store volatile i32 1234567, ptr %p
  store volatile i32 1234567, ptr %p
  %k = load volatile i8, ptr %p
  %rare = icmp eq i8 %k, 1
  br i1 %rare, label %seldom, label %next, !prof !0
seldom:
  store volatile i32 7654321, ptr %p
  br label %next
next:
  %stop = icmp eq i8 %k, 0
  br i1 %stop, label %done, label %loop
done:
  ret void
}
!0 = !{!"branch_weights", i32 1, i32 10000}
