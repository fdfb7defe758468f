# What the commands of a file test may call. They run in a scratch folder, where $FILE is a copy of the test.
exec 2>&1
set -eo pipefail
rm -f once.first

# The compiler, which here verifies and validates each pass.
minillc() { "$MINILLC" -verify-machineinstrs -validate-each "$@"; }
clang() { clang-22 "$@"; }

# code [FUNCTION] FLAGS: the file's assembly, or one function's, without its directives.
code() {
  local range=1,\$
  if [[ $1 == [a-z]* ]]; then range="/^$1:/,/\.size/" && shift; fi
  minillc "$@" "$FILE" -o - | sed -n "$range p" | grep -Ev '^\s+\.|_0:$|^$'
}

# mir [FUNCTION] FLAGS: the blocks and instructions that a pipeline leaves.
mir() {
  local range=1,\$
  if [[ $1 == [a-z]* ]]; then range="/^name: *$1\$/,/^\.\.\./" && shift; fi
  minillc "$@" "$FILE" -o - | sed -n "$range p" | sed -n '/^body:/,/^\.\.\./ s/^  \(.\)/\1/p' | grep -v successors:
}

# refused FLAGS: the compiler must fail. Prints its status, and the first line of what it says.
refused() {
  minillc "$@" -o - 2>message && return 1
  echo "$?: $(head -1 message)"
}

# Prints its input the first time in a command, and from then on demands the same.
once() { if [[ -e once.first ]]; then diff once.first -; else tee once.first; fi; }

# machine aarch64|arm: chooses the tools. `run FILES` then links and runs a program.
machine() {
  triple=aarch64-linux-gnu gnu=aarch64-linux-gnu qemu=qemu-$1
  if [[ $1 == arm ]]; then triple=thumbv7a-linux-gnueabihf gnu=arm-linux-gnueabihf; fi
}
run() { $gnu-gcc "$@" -o program -lm && $qemu -L /usr/$gnu ./program; }

# compile_and_run CLANG_FLAGS FLAGS [LINKED]: runs a C file on both processors, from assembly and from an object.
compile_and_run() {
  for name in aarch64 arm; do
    machine $name
    clang --target=$triple $1 -S -emit-llvm "$FILE" -o own.ll && minillc $2 own.ll -o own.s && run own.s $3 || return
    if [[ $2 != *-filetype=asm* ]]; then minillc $2 -filetype=obj own.ll && run own.o $3 || return; fi
  done
}
