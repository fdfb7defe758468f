//! Random short chains of every scalar operation, at many widths, against llc-22.
//!
//! The chains reach the rules that fold one operation into another. Their constants and inputs are drawn from the
//! edges of each rule's range.

use std::fmt::Write;

use fastrand::Rng;
use minillc::OptLevel;
use minillc_tests::{Machine, Scratch, TRIPLE, compile, on_each_machine};

use crate::programs::{expected_output, starved};

const WIDTHS: [u32; 20] = [32, 32, 32, 32, 64, 64, 64, 64, 8, 16, 1, 7, 24, 33, 48, 56, 65, 128, 136, 200];
pub const PREDICATES: [&str; 10] = ["eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge"];
pub const FLOAT_PREDICATES: [&str; 14] =
    ["oeq", "ogt", "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge", "ult", "ule", "une"];

/// Calls each function with many pairs of inputs, and prints a hash of its results.
const HARNESS: &str = r#"
#include <stdio.h>
#include <string.h>
typedef unsigned long long word;
extern void (*const functions[])(word *, word *, word *);
int main(void) {
    static const word edges[] = {0, 1, -1, 2, 127, 128, 255, 4095, 4096, 65535, 0x7fffffff, 0x80000000, 0xffffffff, -4096,
        1ull << 63, ~0ull >> 1, 0x3ff0000000000000, 0x7ff8000000000000, 0x7ff0000000000000, 0xbf800000};
    for (int f = 0; functions[f]; f++) {
        word hash = 0, state = 1, in[2][8], out[8];
        for (int round = 0; round < 200; round++) {
            for (int i = 0; i < 16; i++) {
                state = state * 6364136223846793005 + 1442695040888963407;
                in[i / 8][i % 8] = state >> 62 ? edges[(state >> 33) % 20] : state ^ state >> 29;
            }
            if (round % 8 == 0) memcpy(in[1], in[0], sizeof out);
            memset(out, 0, sizeof out);
            functions[f](in[0], in[1], out);
            for (int i = 0; i < 8; i++) hash = (hash ^ out[i] ^ hash >> 31) * 1099511628211;
        }
        printf("f%d %llx\n", f, hash);
    }
}"#;

struct Chain<'r> {
    rng: &'r mut Rng,
    bits: u32,
    /// The widest integer that llc can do everything with, and the widest float.
    widest: u32,
    text: String,
    values: Vec<String>,
    count: u32,
}

impl Chain<'_> {
    /// Adds an instruction, in which `T` is the chain's type, and returns its result.
    fn emit(&mut self, instruction: &str) -> String {
        self.count += 1;
        writeln!(self.text, "  %v{} = {}", self.count, instruction.replace('T', &format!("i{}", self.bits))).unwrap();
        format!("%v{}", self.count)
    }

    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.rng.usize(..choices.len())]
    }

    fn constant(&mut self) -> i128 {
        let (bits, power) = (self.bits.min(120), 1i128 << self.rng.u32(..self.bits.min(120)));
        let small = [0, 1, 2, 3, 7, 10, 24, 31, 32, 255, 4095, 4097, 65535, 0x12345][self.rng.usize(..14)];
        let magnitude =
            [small, small, power, power - 1, power + 1, (power - 1) << self.rng.u32(..6), self.rng.i64(..).into()]
                [self.rng.usize(..7)];
        (if self.rng.u8(..4) == 0 { -magnitude } else { magnitude }) << (128 - bits) >> (128 - bits)
    }

    fn operand(&mut self) -> String {
        if self.rng.bool() {
            self.constant().to_string()
        } else {
            self.values[self.rng.usize(..self.values.len())].clone()
        }
    }

    fn condition(&mut self, a: &str) -> String {
        let (predicate, b) = (self.pick(&PREDICATES), self.operand());
        let first = self.emit(&format!("icmp {predicate} T {a}, {b}"));
        if self.rng.u8(..3) > 0 {
            return first;
        }
        let (second, joint) = (self.condition("%b"), self.pick(&["and", "or", "xor"]));
        self.emit(&format!("{joint} i1 {first}, {second}"))
    }

    fn step(&mut self) -> String {
        let (bits, last, other) = (self.bits, self.values[self.values.len() - 1].clone(), self.operand());
        let (a, b) = if self.rng.u8(..3) == 0 { (&other, &last) } else { (&last, &other) };
        let instruction = match self.rng.u8(..22) {
            0..6 => format!("{} T {a}, {b}", self.pick(&["add", "sub", "mul", "and", "and", "or", "xor"])),
            6..9 => {
                let amount = [0, 1, 2, 3, 4, bits - 1, self.rng.u32(..bits)][self.rng.usize(..7)] % bits;
                let amount = if self.rng.u8(..4) > 0 {
                    amount.to_string()
                } else {
                    self.emit(&format!("and T %b, {}", (1 << bits.ilog2()) - 1))
                };
                format!("{} T {last}, {amount}", self.pick(&["shl", "lshr", "ashr"]))
            }
            9 if bits >= 8 => {
                let constant = self.constant();
                let divisor = if bits <= self.widest && self.rng.u8(..4) > 0 && constant != 0 && constant != -1 {
                    constant.to_string()
                } else {
                    let even = self.emit("and T %b, -4");
                    self.emit(&format!("or T {even}, 1"))
                };
                format!("{} T {last}, {divisor}", self.pick(&["sdiv", "udiv", "srem", "urem"]))
            }
            10 | 11 => format!("select i1 {}, T {a}, T {}", self.condition(&last), self.operand()),
            12 if bits > 1 => format!("{} i1 {} to T", self.pick(&["zext", "sext"]), self.condition(&last)),
            13 | 14 if bits > 1 => {
                let narrow = [8, 16, 32, self.rng.u32(1..bits)][self.rng.usize(..4)].min(bits - 1);
                format!(
                    "{} i{narrow} {} to T",
                    self.pick(&["zext", "sext"]),
                    self.emit(&format!("trunc T {last} to i{narrow}"))
                )
            }
            15 => {
                let unary = [
                    "ctpop.T(T {})",
                    "bitreverse.T(T {})",
                    "ctlz.T(T {}, i1 0)",
                    "cttz.T(T {}, i1 0)",
                    "abs.T(T {}, i1 0)",
                    "bswap.T(T {})",
                ];
                format!("call T @llvm.{}", self.pick(&unary[..if bits % 16 == 0 { 6 } else { 5 }]).replace("{}", &last))
            }
            16 if bits <= self.widest => {
                let pair = self.pick(&["sadd", "uadd", "ssub", "usub", "smul", "umul"]);
                let pair = self.emit(&format!("call {{T, i1}} @llvm.{pair}.with.overflow.T(T {a}, T {b})"));
                let [value, overflowed] =
                    [0, 1].map(|index| self.emit(&format!("extractvalue {{T, i1}} {pair}, {index}")));
                format!("select i1 {overflowed}, T %b, T {value}")
            }
            17 if bits <= self.widest => {
                format!("call T @llvm.{}.T(T {last}, T {a}, T {})", self.pick(&["fshl", "fshr"]), self.operand())
            }
            18 if matches!(bits, 16 | 32 | 64 | 128) && bits <= self.widest => self.float_step(&last),
            19 if (2..=self.widest).contains(&bits) => self.conversion(&last),
            20 => format!("call T @llvm.{}shl.sat.T(T {last}, T {})", self.pick(&["s", "u"]), self.rng.u32(..bits)),
            _ => format!(
                "call T @llvm.{}.T(T {a}, T {b})",
                self.pick(&["smin", "smax", "umin", "umax", "sadd.sat", "uadd.sat", "ssub.sat", "usub.sat"])
            ),
        };
        self.emit(&instruction)
    }

    /// To a float and back. It is made smaller first, so that it is in range unless that is asked for.
    fn conversion(&mut self, last: &str) -> String {
        let (sign, ty) = (self.pick(&["s", "u"]), if self.bits < 128 && self.rng.bool() { "float" } else { "double" });
        let float = self.emit(&format!("{sign}itofp T {last} to {ty}"));
        if self.bits <= 64 && self.rng.bool() {
            let scaled = self
                .emit(&format!("fmul {ty} {float}, {}", ["-1.5", "2.5"][usize::from(self.count.is_multiple_of(2))]));
            return format!("call T @llvm.fpto{}i.sat({ty} {scaled})", self.pick(&["s", "u"]));
        }
        format!("fpto{sign}i {ty} {} to T", self.emit(&format!("fmul {ty} {float}, 0.375")))
    }

    /// A NaN is only ever compared or classified, since which one an operation gives is not fixed.
    fn float_step(&mut self, last: &str) -> String {
        let (ty, suffix) =
            (["half", "float", "double", "fp128"][self.bits.ilog2() as usize - 4], format!("f{}", self.bits));
        if self.rng.bool() {
            let [x, y] = [last, "%b"].map(|value| self.emit(&format!("bitcast T {value} to {ty}")));
            let test = match self.rng.u8(..3) {
                0 => format!("call i1 @llvm.is.fpclass.{suffix}({ty} {x}, i32 {})", self.rng.u32(1..1023)),
                _ => format!("fcmp {} {ty} {x}, {y}", self.pick(&FLOAT_PREDICATES)),
            };
            return format!("select i1 {}, T {last}, T 77", self.emit(&test));
        }
        let (convert, divisor) = (self.pick(&["sitofp", "uitofp"]), self.emit("or T %b, 1"));
        let [x, y] = [last, &divisor].map(|value| self.emit(&format!("{convert} T {value} to {ty}")));
        let mixed = match self.pick(&["fadd", "fsub", "fmul", "fdiv", "copysign", "minnum", "maxnum"]) {
            name if name.starts_with('f') => self.emit(&format!("{name} {ty} {x}, {y}")),
            name => self.emit(&format!("call {ty} @llvm.{name}.{suffix}({ty} {x}, {ty} {y})")),
        };
        // llc rounds a fused multiply-add of halves twice.
        let last_steps = ["fma", "fneg", "fabs", "floor", "ceil", "trunc", "round", "rint", "nearbyint"];
        let rounded = match self.pick(&last_steps[usize::from(self.bits == 16)..]) {
            "fneg" => self.emit(&format!("fneg {ty} {mixed}")),
            "fma" => self.emit(&format!("call {ty} @llvm.fma.{suffix}({ty} {mixed}, {ty} {x}, {ty} {y})")),
            name => self.emit(&format!("call {ty} @llvm.{name}.{suffix}({ty} {mixed})")),
        };
        format!("bitcast {ty} {rounded} to T")
    }
}

fn function(rng: &mut Rng, number: usize, widest: u32) -> String {
    let (bits, steps) = (WIDTHS[rng.usize(..WIDTHS.len())], rng.u8(1..5));
    let mut chain = Chain { rng, bits, widest, text: String::new(), values: vec!["%b".into(), "%a".into()], count: 0 };
    for (name, pointer) in [("a", "%in0"), ("b", "%in1")] {
        // A value of whole bytes comes straight from memory. Any other has junk above it in its register.
        let load = if bits % 8 == 0 {
            format!("load i{bits}, ptr {pointer}")
        } else {
            format!("trunc i256 {} to i{bits}", chain.emit(&format!("load i256, ptr {pointer}")))
        };
        writeln!(chain.text, "  %{name} = {load}").unwrap();
    }
    for _ in 0..steps {
        let value = chain.step();
        chain.values.push(value);
    }
    let last = chain.values.pop().unwrap();
    let (condition, other) = (chain.condition(&last), chain.operand());
    let (body, extension) = (chain.text, if number.is_multiple_of(2) { "zext" } else { "sext" });
    format!(
        "define void @f{number}(ptr %in0, ptr %in1, ptr %out) {{\nentry:\n{body}  br i1 {condition}, label %then, label %join
        then:\n  %mark = getelementptr i8, ptr %out, i64 63\n  store volatile i8 1, ptr %mark\n  br label %join
        join:\n  %merged = phi i{bits} [{other}, %entry], [{last}, %then]\n  %wide = {extension} i{bits} %merged to i208
          store i208 %wide, ptr %out\n  %second = getelementptr i8, ptr %out, i64 32\n  %own = {extension} i{bits} {last} to i208
          store i208 %own, ptr %second\n  ret void\n}}\n"
    )
}

on_each_machine!(operations_give_what_llc_gives);

fn operations_give_what_llc_gives(machine: &Machine) {
    compare_with_llc(machine, &chains(machine));
}

pub fn chains(machine: &Machine) -> Vec<String> {
    let widest = if machine.triple == TRIPLE { 128 } else { 64 };
    draw(3000, |rng, number| function(rng, number, widest))
}

on_each_machine!(idioms_give_what_llc_gives);

fn idioms_give_what_llc_gives(machine: &Machine) {
    compare_with_llc(machine, &idioms());
}

/// What chance seldom puts together.
pub fn idioms() -> Vec<String> {
    include_str!("../programs/idioms.ll").split_inclusive("\n}\n").map(str::to_owned).collect()
}

pub fn draw(count: usize, function: impl Fn(&mut Rng, usize) -> String) -> Vec<String> {
    let mut rng = Rng::with_seed(std::env::var("SEED").map_or(1, |seed| seed.parse().unwrap()));
    (0..count).map(|number| function(&mut rng, number)).collect()
}

/// Each text defines a `void @name(ptr %in0, ptr %in1, ptr %out)`, on 64 bytes each.
pub fn compare_with_llc(machine: &Machine, functions: &[String]) {
    let name = |text: &String| text.split_once("define void ").unwrap().1.split_once('(').unwrap().0.to_owned();
    let table: String = functions.iter().map(|text| format!("ptr {}, ", name(text))).collect();
    let ir = format!("{}@functions = constant [{} x ptr] [{table}ptr null]\n", functions.concat(), functions.len() + 1);
    let scratch = Scratch::default();
    scratch.write("harness.c", HARNESS);
    let expected = expected_output(machine, &scratch, &ir, "-O2 harness.c");
    for options in [machine.checked(OptLevel::O2), starved(machine, OptLevel::O0)] {
        scratch.write("ours.o", compile(&ir, &options));
        let output = machine.execute(&scratch, "-O2 ours.o harness.c");
        let wrong: Vec<_> =
            output.lines().zip(expected.lines()).zip(functions).filter(|((ours, peer), _)| ours != peer).collect();
        assert!(
            output == expected,
            "{} differ, such as:\n{}",
            wrong.len(),
            wrong.iter().take(4).map(|it| &**it.1).collect::<String>()
        );
    }
}
