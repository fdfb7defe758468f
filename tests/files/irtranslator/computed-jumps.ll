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
