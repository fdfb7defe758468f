declare void @use(ptr)

; One store allocates a small frame.
; $ code small
; > small:
; > 	stp	x29, x30, [sp, #-32]!
; > 	mov	x29, sp
; > 	add	x0, sp, #16
; > 	bl	use
; > 	ldp	x29, x30, [sp], #32
; > 	ret
define void @small() nounwind "frame-pointer"="non-leaf" {
  %a = alloca i64
  call void @use(ptr %a)
  ret void
}

; A frame beyond the reach of one constant takes two steps.
; $ code large
; > large:
; > 	str	x30, [sp, #-16]!
; > 	sub	sp, sp, #24, lsl #12
; > 	sub	sp, sp, #1696
; > 	mov	x8, sp
; > 	mov	x9, #34463
; > 	movk	x9, #1, lsl #16
; > 	strb	wzr, [x8, x9]
; > 	add	sp, sp, #24, lsl #12
; > 	add	sp, sp, #1696
; > 	ldr	x30, [sp], #16
; > 	ret
define void @large() nounwind {
  %a = alloca [100000 x i8]
  %last = getelementptr i8, ptr %a, i64 99999
  store volatile i8 0, ptr %last
  ret void
}

; After a dynamic alloca, the stack pointer is restored from the frame pointer.
; $ code dynamic
; > dynamic:
; > 	stp	x29, x30, [sp, #-16]!
; > 	mov	x29, sp
; > 	mov	x8, sp
; > 	sub	x8, x8, x0
; > 	and	x0, x8, #0xfffffffffffffff0
; > 	mov	sp, x0
; > 	bl	use
; > 	mov	sp, x29
; > 	ldp	x29, x30, [sp], #16
; > 	ret
define void @dynamic(i64 %n) nounwind {
  %a = alloca i8, i64 %n
  call void @use(ptr %a)
  ret void
}

; The return address is signed on the way in, and checked on the way out.
; $ minillc $FILE -o - | grep -c cfi_negate_ra_state
; > 2
; $ code signed
; > signed:
; > 	hint	#25
; > 	str	x30, [sp, #-16]!
; > 	mov	x0, #0
; > 	bl	use
; > 	ldr	x30, [sp], #16
; > 	hint	#29
; > 	ret
define void @signed() "sign-return-address"="non-leaf" "branch-target-enforcement" {
  call void @use(ptr null)
  ret void
}

; Its own return address is then read from the frame, and stripped.
; $ code signed_caller
; > signed_caller:
; > 	hint	#25
; > 	stp	x29, x30, [sp, #-16]!
; > 	mov	x29, sp
; > 	ldr	x30, [x29, #8]
; > 	hint	#7
; > 	mov	x0, x30
; > 	ldp	x29, x30, [sp], #16
; > 	hint	#29
; > 	ret
define ptr @signed_caller() nounwind "sign-return-address"="all" {
  %address = call ptr @llvm.returnaddress(i32 0)
  ret ptr %address
}
