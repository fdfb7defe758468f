; RUN: minillc -pipeline="$(minillc -print-pipeline | sed 's/regalloc/&<registers=4>/')" -pass-remarks=wrap -pass-remarks-missed='wrap|regalloc|placement' %s -o %t 2>&1 | FileCheck %s
; RUN: minillc -tail-dup-size=20 -pass-remarks=. -filter-print-funcs=tail %s -o %t 2>&1 | FileCheck %s --check-prefix=COPIED --implicit-check-not=wrap
; RUN: (minillc -pass-remarks='(' %s -o %t 2>&1; echo "status $?") | FileCheck %s --check-prefix=BAD
; BAD: `(` is not a regular expression
; BAD: status 2

declare void @g(ptr)

; CHECK: remark: shrink-wrap in `wrapped`: the frame is built here
; CHECK-NEXT: bb.1
define void @wrapped(i1 %c) {
  br i1 %c, label %slow, label %done
slow:
  call void @g(ptr null)
  br label %done
done:
  ret void
}

; CHECK: missed: shrink-wrap in `pinned`: the frame stays in the entry block: this instruction is a call
; CHECK-NEXT: bb.0, from line [[@LINE+2]]: BL @g
define void @pinned(i1 %c) {
  call void @g(ptr null)
  br i1 %c, label %slow, label %done
slow:
  call void @g(ptr null)
  br label %done
done:
  ret void
}

; CHECK: missed: shrink-wrap in `dynamic`: the frame stays in the entry block: the function has a dynamic alloca
define void @dynamic(i1 %c, i64 %n) {
  br i1 %c, label %slow, label %done
slow:
  %p = alloca i8, i64 %n
  call void @g(ptr %p)
  br label %done
done:
  ret void
}

; CHECK: missed: regalloc in `crowded`: %{{[0-9]+}} is spilled in a loop, {{.*}} times for each call: every gpr{{.*}} register holds a busier value
; CHECK-NEXT: bb.1, from line
define void @crowded(ptr %p) {
  %a = load volatile i64, ptr %p
  %b = load volatile i64, ptr %p
  %c = load volatile i64, ptr %p
  %d = load volatile i64, ptr %p
  %e = load volatile i64, ptr %p
  br label %loop
loop:
  store volatile i64 %a, ptr %p
  store volatile i64 %b, ptr %p
  store volatile i64 %c, ptr %p
  store volatile i64 %d, ptr %p
  store volatile i64 %e, ptr %p
  %again = load volatile i1, ptr %p
  br i1 %again, label %loop, label %done
done:
  ret void
}

; CHECK: missed: block-placement in `tail`: bb.3 is too long to copy here: 4 instructions, and the limit is 2
; COPIED: remark: block-placement in `tail`: a copy of bb.3 replaces the jump to it
define void @tail(i1 %c, ptr %p, i64 %a) {
  br i1 %c, label %left, label %right
left:
  store volatile i8 0, ptr %p
  br label %join
right:
  store volatile i16 0, ptr %p
  br label %join
join:
  store volatile i64 %a, ptr %p
  store volatile i64 %a, ptr %p
  store volatile i64 %a, ptr %p
  ret void
}
