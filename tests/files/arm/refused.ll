; RUN: ! minillc -mtriple=thumbv6m-none-eabihf %s -o - 2>%t && grep -q 'the architecture .thumbv6m' %t
; RUN: ! minillc -mtriple=armv7-linux-gnueabi %s -o - 2>%t && grep -q 'ARM for .gnueabi., which has soft floats' %t
; RUN: ! minillc -mtriple=armv7-linux-gnueabihf -mcpu=arm1176jzf-s %s -o - 2>%t && grep -q 'the processor .arm1176jzf-s' %t
; RUN: ! minillc -mtriple=armv7-linux-gnueabihf -mattr=+soft-float %s -o - 2>%t && grep -q 'feature .+soft-float' %t
; RUN: ! minillc -mtriple=armebv7-linux-gnueabihf %s -o - 2>%t && grep -q 'little-endian' %t
define void @f() {
  ret void
}
