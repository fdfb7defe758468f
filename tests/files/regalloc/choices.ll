declare void @pair(i64, i64)
@place = internal global i64 0

; Exchanging two arguments takes three copies.
; $ mir swaps -stop-after=regalloc
; > bb.0:
; >   liveins: $x0, $x1
; >   renamable $x8 = COPY renamable $x0
; >   $x0 = COPY renamable $x1
; >   $x1 = COPY renamable $x8
; >   BL @pair, csr_aarch64_aapcs, implicit-def $lr, implicit $sp, implicit $x0, implicit $x1
; >   RET_ReallyLR
define void @swaps(i64 %a, i64 %b) {
  call void @pair(i64 %b, i64 %a)
  ret void
}

; The loop's value is one web, which stays in x0 and goes to memory only around the cold call.
; $ mir cold_call -stop-after=regalloc
; > bb.0:
; >   liveins: $x0
; >   B %bb.1
; > bb.1:
; >   liveins: $x0
; >   renamable $x0 = MADDXrrr renamable $x0, renamable $x0, $xzr
; >   $xzr = SUBSXri renamable $x0, 9, 0, implicit-def $nzcv
; >   Bcc 0, %bb.3, implicit $nzcv
; >   B %bb.2
; > bb.3:
; >   liveins: $x0
; >   STRXui renamable $x0, %stack.0, 0 :: (store (s64))
; >   $x0 = MOVZXi 1, 0
; >   $x1 = MOVZXi 2, 0
; >   BL @pair, csr_aarch64_aapcs, implicit-def $lr, implicit $sp, implicit $x0, implicit $x1
; >   renamable $x0 = LDRXui %stack.0, 0 :: (load (s64))
; >   B %bb.2
; > bb.2:
; >   liveins: $x0
; >   $xzr = SUBSXri renamable $x0, 99, 0, implicit-def $nzcv
; >   Bcc 3, %bb.1, implicit $nzcv
; >   B %bb.4
; > bb.4:
; >   liveins: $x0
; >   RET_ReallyLR implicit $x0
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
; $ mir remakes -stop-after=regalloc
; > bb.0:
; >   $x0 = MOVaddr target-flags(aarch64-page) @place, target-flags(aarch64-pageoff, aarch64-nc) @place
; >   $x1 = MOVZXi 0, 0
; >   BL @pair, csr_aarch64_aapcs, implicit-def $lr, implicit $sp, implicit $x0, implicit $x1
; >   $x0 = MOVaddr target-flags(aarch64-page) @place, target-flags(aarch64-pageoff, aarch64-nc) @place
; >   RET_ReallyLR implicit $x0
define ptr @remakes() {
  call void @pair(i64 ptrtoint (ptr @place to i64), i64 0)
  ret ptr @place
}
!0 = !{!"branch_weights", i32 1, i32 10000}
