target triple = "aarch64-linux-gnu"

; A return address may be signed, and is given without its signature.
; $ code caller
; > caller:
; > 	hint	#34
; > 	str	x30, [sp, #-16]!
; > 	hint	#7
; > 	mov	x0, x30
; > 	ldr	x30, [sp], #16
; > 	ret
define ptr @caller() nounwind {
  %address = call ptr @llvm.returnaddress(i32 0)
  ret ptr %address
}

; Several results follow one another, with no gap before a wide one.
; $ code results
; > results:
; > 	hint	#34
; > 	mov	x0, #1
; > 	mov	x1, #2
; > 	mov	x2, #0
; > 	ret
define { i64, i128 } @results() nounwind {
  ret { i64, i128 } { i64 1, i128 2 }
}

; As clang 18 writes it, only the module asks for landing pads. The note claims them, so each function has one.
; $ minillc $FILE -o - | grep 4byte
; > 	.4byte	4, 16, 5, 5590599, 3221225472, 4, 5, 0
!llvm.module.flags = !{!0, !1}
!0 = !{i32 8, !"branch-target-enforcement", i32 1}
!1 = !{i32 8, !"guarded-control-stack", i32 1}
