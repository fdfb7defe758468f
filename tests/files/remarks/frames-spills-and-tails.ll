declare void @g(ptr)

define void @wrapped(i1 %c) {
  br i1 %c, label %slow, label %done
slow:
  call void @g(ptr null)
  br label %done
done:
  ret void
}

define void @pinned(i1 %c) {
  call void @g(ptr null)
  br i1 %c, label %slow, label %done
slow:
  call void @g(ptr null)
  br label %done
done:
  ret void
}

define void @dynamic(i1 %c, i64 %n) {
  br i1 %c, label %slow, label %done
slow:
  %p = alloca i8, i64 %n
  call void @g(ptr %p)
  br label %done
done:
  ret void
}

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

; Why a frame moved or stayed, why a tail was not copied, and what is spilled with only four registers.
; $ minillc -pass-remarks=wrap -pass-remarks-missed='wrap|placement' $FILE -o out
; > remark: shrink-wrap in `wrapped`: the frame is built here, and not on the paths that do without it
; >   bb.1
; > missed: shrink-wrap in `pinned`: the frame stays in the entry block: this instruction is a call
; >   bb.0, from line 13: BL @g, csr_aarch64_aapcs, implicit-def $lr, implicit $sp, implicit $x0
; > missed: shrink-wrap in `dynamic`: the frame stays in the entry block: the function has a dynamic alloca
; >   bb.0
; > missed: block-placement in `tail`: bb.3 is too long to copy here: 4 instructions, and the limit is 2
; >   bb.2, from line 58: B %bb.3
; $ minillc -pipeline="$(minillc -print-pipeline | sed 's/regalloc/&<registers=4>/')" -pass-remarks-missed=regalloc \
;     -filter-print-funcs=crowded $FILE -o out
; > missed: regalloc in `crowded`: %1 is spilled in a loop, 32.0 times for each call: every gpr64common register holds a busier value
; >   bb.1, from line 40: STRXui %1, %0, 0 :: (volatile store (s64))
; > missed: regalloc in `crowded`: %2 is spilled in a loop, 32.0 times for each call: every gpr64common register holds a busier value
; >   bb.1, from line 41: STRXui %2, %0, 0 :: (volatile store (s64))
; $ minillc -tail-dup-size=20 -pass-remarks=. -filter-print-funcs=tail $FILE -o out
; > remark: block-placement in `tail`: a copy of bb.3 replaces the jump to it
; >   bb.2
; $ refused -pass-remarks='(' $FILE
; > 2: minillc: error: `(` is not a regular expression: found open group without closing ')'
