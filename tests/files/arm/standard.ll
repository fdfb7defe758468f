target triple = "thumbv7a-linux-gnueabihf"

; Vectors of one size make a homogeneous aggregate, so both members go on the stack though q3 is free.
; $ code aggregate
; > aggregate:
; > 	ldr	r0, [sp, #0]
; > 	bx	lr
define i32 @aggregate(<2 x i64> %a, <2 x i64> %b, <2 x i64> %c, { <4 x i32>, <2 x i64> } %pair) nounwind {
  %first = extractvalue { <4 x i32>, <2 x i64> } %pair, 0
  %lane = extractelement <4 x i32> %first, i32 0
  ret i32 %lane
}

; The static chain is in r12, which a tail call would need for its callee.
; $ code chained
; > chained:
; > 	push	{r4, lr}
; > 	mov	r12, r1
; > 	blx	r0
; > 	pop	{r4, pc}
define void @chained(ptr %callee, ptr %chain) nounwind {
  tail call void %callee(ptr nest %chain)
  ret void
}

; Data among the code is marked as such, and its distance to Thumb code is odd.
; $ minillc -filetype=obj $FILE -o own.o && llvm-objdump-22 -d own.o | grep '\.word' | grep -oE '.word.*'
; > .word	0xfffffff9
@distance = constant i32 sub (i32 ptrtoint (ptr @chained to i32), i32 ptrtoint (ptr @distance to i32)), section ".text"

; The assembler is told of the processor's extensions, for the sake of inline assembly.
; $ for flags in -mattr=+neon '-mtriple=thumbv8a-linux-gnueabihf -mattr=+neon'; do \
;     minillc $flags $FILE -o own.s; grep -E '\.(arch|fpu)\s' own.s; \
;     arm-linux-gnueabihf-as own.s; llvm-mc-22 -triple=thumbv7a -filetype=obj own.s -o own.o; \
;   done
; > 	.arch	armv7-a
; > 	.fpu	neon
; > 	.arch	armv8-a
; > 	.fpu	neon-fp-armv8
