@table = internal global [8 x i32] zeroinitializer
@elsewhere = external global i32

; Scaled indices, negative offsets and the low bits of an address are folded into loads.
; $ code addresses
; > addresses:
; > 	ldr	w8, [x0, w1, sxtw #2]
; > 	ldur	w8, [x0, #-4]
; > 	adrp	x8, table+8
; > 	ldr	w8, [x8, :lo12:table+8]
; > 	adrp	x8, :got:elsewhere
; > 	ldr	x8, [x8, :got_lo12:elsewhere]
; > 	ldr	w8, [x8]
; > 	ret
define void @addresses(ptr %p, i32 %i) {
  %a = getelementptr i32, ptr %p, i32 %i
  load volatile i32, ptr %a
  %b = getelementptr i32, ptr %p, i64 -1
  load volatile i32, ptr %b
  load volatile i32, ptr getelementptr (i8, ptr @table, i64 8)
  load volatile i32, ptr @elsewhere
  ret void
}

; Shifts and constants are folded into the operations that use them.
; $ code operands
; > operands:
; > 	add	x8, x0, x1, lsl #3
; > 	sub	x8, x8, #5, lsl #12
; > 	and	x0, x8, #0xff00ff00ff00ff
; > 	ret
define i64 @operands(i64 %a, i64 %b) {
  %s = shl i64 %b, 3
  %t = add i64 %s, %a
  %u = add i64 %t, -20480
  %v = and i64 %u, u0x00ff00ff00ff00ff
  ret i64 %v
}

; Two conditions are chained in the flags, and the increment joins the select.
; $ code selects
; > selects:
; > 	cmp	w0, w1
; > 	ccmp	w2, #7, #0, lt
; > 	csinc	w0, w0, w1, eq
; > 	ret
define i32 @selects(i32 %a, i32 %b, i32 %c) {
  %less = icmp slt i32 %a, %b
  %seven = icmp eq i32 %c, 7
  %both = and i1 %less, %seven
  %next = add i32 %b, 1
  %r = select i1 %both, i32 %a, i32 %next
  ret i32 %r
}

; The test is folded into the branch from another block.
; $ code branches
; > branches:
; > 	cbz	x1, .LBB3_1
; > .LBB3_2:
; > 	tbnz	w0, #5, .LBB3_1
; > .LBB3_3:
; > 	mov	w0, #2
; > 	ret
; > .LBB3_1:
; > 	mov	w0, #1
; > 	ret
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
