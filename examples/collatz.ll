; Counts the steps from 27 down to 1, halving an even number and taking an odd n to 3n + 1.
; Compile it, link it and run it, for AArch64 and for ARM:
;
; $ minillc -filetype=obj examples/collatz.ll -o collatz.o
; $ aarch64-linux-gnu-gcc -static collatz.o -o collatz && qemu-aarch64 collatz
; > 27 takes 111 steps
;
; $ minillc -mtriple=thumbv7a-linux-gnueabihf examples/collatz.ll -o collatz.s
; $ arm-linux-gnueabihf-gcc -static collatz.s -o collatz && qemu-arm collatz
; > 27 takes 111 steps

target triple = "aarch64-linux-gnu"

@format = private constant [19 x i8] c"%d takes %d steps\0A\00"

declare i32 @printf(ptr, ...)

define i32 @steps(i32 %start) nounwind {
entry:
  br label %loop
loop:
  %n = phi i32 [ %start, %entry ], [ %next, %loop ]
  %count = phi i32 [ 0, %entry ], [ %counted, %loop ]
  %is_odd = trunc i32 %n to i1
  %half = lshr i32 %n, 1
  %triple = mul i32 %n, 3
  %raised = add i32 %triple, 1
  %next = select i1 %is_odd, i32 %raised, i32 %half
  %counted = add i32 %count, 1
  %is_one = icmp eq i32 %next, 1
  br i1 %is_one, label %done, label %loop
done:
  ret i32 %counted
}

define i32 @main() nounwind {
  %steps = call i32 @steps(i32 27)
  call i32 (ptr, ...) @printf(ptr @format, i32 27, i32 %steps)
  ret i32 0
}
