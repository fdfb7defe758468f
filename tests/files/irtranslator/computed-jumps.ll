; $ minillc -filetype=obj $FILE -o own.o && aarch64-linux-gnu-gcc -static own.o -o own && qemu-aarch64 own
; Two computed jumps reach one block with different values for its phis, which swap.

@targets = constant [2 x ptr] [ptr blockaddress(@main, %loop), ptr blockaddress(@main, %done)]

define i32 @main() {
entry:
  %first = load volatile ptr, ptr @targets
  indirectbr ptr %first, [label %loop, label %done]
loop:
  %a = phi i32 [ 1, %entry ], [ %b, %loop ]
  %b = phi i32 [ 2, %entry ], [ %sum, %loop ]
  %sum = add i32 %a, %b
  %over = icmp ugt i32 %sum, 50
  %index = zext i1 %over to i64
  %slot = getelementptr ptr, ptr @targets, i64 %index
  %next = load ptr, ptr %slot
  indirectbr ptr %next, [label %loop, label %done]
done:
  %last = phi i32 [ 0, %entry ], [ %a, %loop ]
  %status = sub i32 %last, 21
  ret i32 %status
}

; A destination whose address is never taken cannot be reached that way.
; $ code never_taken
; > never_taken:
; > 	br	x0
; > .Lp5:
; > .LBB1_1:
; > 	adrp	x8, .Lp5
; > 	add	x8, x8, :lo12:.Lp5
; > 	str	x8, [x0]
; > 	mov	w0, #1
; > 	ret
define i32 @never_taken(ptr %address) nounwind {
  indirectbr ptr %address, [label %taken, label %other]
taken:
  store ptr blockaddress(@never_taken, %taken), ptr %address
  ret i32 1
other:
  ret i32 2
  uselistorder ptr %address, { 1, 0 }
}
