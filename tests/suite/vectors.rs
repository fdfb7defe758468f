//! Random short chains of operations on vectors of many shapes, against llc-22.

use std::fmt::Write;

use fastrand::Rng;
use minillc_tests::{Machine, on_each_machine};

use crate::operations::{FLOAT_PREDICATES, PREDICATES, compare_with_llc, draw};

struct Chain<'r> {
    rng: &'r mut Rng,
    lanes: u32,
    bits: u32,
    text: String,
    count: u32,
}

impl Chain<'_> {
    fn of(&self, lane: &str) -> String {
        format!("<{} x {lane}>", self.lanes)
    }

    /// Adds an instruction, and returns its result. In it `T` is the chain's type, `L` a lane's and `M` a mask's.
    fn emit(&mut self, instruction: &str) -> String {
        self.count += 1;
        let text = instruction.replace('T', &self.of("L")).replace('M', &self.of("i1"));
        writeln!(self.text, "  %v{} = {}", self.count, text.replace('L', &format!("i{}", self.bits))).unwrap();
        format!("%v{}", self.count)
    }

    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.rng.usize(..choices.len())]
    }

    fn constant(&mut self, ty: &str, mut lane: impl FnMut(&mut Rng, u32) -> i64) -> String {
        let lanes: Vec<_> = (0..self.lanes).map(|index| format!("{ty} {}", lane(self.rng, index))).collect();
        format!("<{}>", lanes.join(", "))
    }

    fn operand(&mut self) -> String {
        match self.rng.u8(..5) {
            0 => format!("splat (L {})", self.pick(&["0", "-1", "1", "7", "-100", "127"])),
            1 => self.constant("L", |rng, _| rng.i8(..).into()),
            _ => self.pick(&["%a", "%b", "%b"]).into(),
        }
    }

    fn float_type(&self) -> String {
        self.of(if self.bits == 32 { "float" } else { "double" })
    }

    fn mask(&mut self, last: &str) -> String {
        let (predicate, other) = (self.pick(&PREDICATES), self.operand());
        let test = match self.rng.u8(..8) {
            0 | 1 => format!("{} M {}, {}", self.pick(&["and", "or", "xor"]), self.mask(last), self.mask("%b")),
            2 => format!("xor M {}, splat (i1 true)", self.mask(last)),
            3 if self.bits >= 32 => {
                let ty = self.float_type();
                let [x, y] = [last, "%b"].map(|value| self.emit(&format!("bitcast T {value} to {ty}")));
                format!("fcmp {} {ty} {x}, {y}", self.pick(&FLOAT_PREDICATES))
            }
            4 => {
                let (ty, value) = self.resized(last);
                format!("icmp {predicate} {ty} {value}, splat ({} 5)", &ty[ty.find('i').unwrap()..ty.len() - 1])
            }
            5 => format!("trunc T {last} to M"),
            _ => format!("icmp {predicate} T {last}, {other}"),
        };
        self.emit(&test)
    }

    /// The value with lanes of another width, and its type.
    fn resized(&mut self, value: &str) -> (String, String) {
        let bits =
            self.rng.choice([8, 16, 32, 64].into_iter().filter(|&bits| bits != self.bits).collect::<Vec<_>>()).unwrap();
        let (ty, how) =
            (self.of(&format!("i{bits}")), if bits < self.bits { "trunc" } else { self.pick(&["zext", "sext"]) });
        (ty.clone(), self.emit(&format!("{how} T {value} to {ty}")))
    }

    fn step(&mut self, last: &str) -> String {
        let (other, lanes, bits) = (self.operand(), i64::from(self.lanes), i64::from(self.bits));
        let instruction = match self.rng.u8(..15) {
            0 | 1 => format!("{} T {other}, {last}", self.pick(&["add", "sub", "mul", "and", "or", "xor"])),
            2 => {
                let amount = match self.rng.bool() {
                    true => format!("splat (L {})", self.rng.i64(0..bits)),
                    false => self.emit(&format!("and T {other}, splat (L {})", bits - 1)),
                };
                format!("{} T {last}, {amount}", self.pick(&["shl", "lshr", "ashr"]))
            }
            3 => {
                let name = self.pick(&["smin", "smax", "umin", "umax", "sadd.sat", "uadd.sat", "ssub.sat", "usub.sat"]);
                format!("call T @llvm.{name}(T {last}, T {other})")
            }
            4 => format!(
                "call T @llvm.{}",
                self.pick(&["abs(T _, i1 0)", "ctpop(T _)", "fshl(T _, T %a, T %b)"]).replace('_', last)
            ),
            5 => format!("select M {}, T {last}, T {other}", self.mask(last)),
            6 => format!("{} M {} to T", self.pick(&["zext", "sext"]), self.mask(last)),
            7 => {
                let (ty, value) = self.resized(last);
                let squared = self.emit(&format!("mul {ty} {value}, {value}"));
                let is_narrower =
                    ["i8>", "i16>", "i32>"].iter().take(self.bits.ilog2() as usize - 3).any(|it| ty.ends_with(it));
                format!("{} {ty} {squared} to T", if is_narrower { self.pick(&["zext", "sext"]) } else { "trunc" })
            }
            8 | 9 => {
                let (kind, start) = (self.rng.u8(..5), self.rng.i64(0..lanes));
                let pick = |rng: &mut Rng, lane: u32| {
                    let lane = i64::from(lane);
                    [rng.i64(0..2 * lanes), start, start + lane, 2 * lane, lanes - 1 - lane][usize::from(kind)]
                };
                format!("shufflevector T {last}, T {other}, {} {}", self.of("i32"), self.constant("i32", pick))
            }
            10 => {
                let lane = match self.pick(&["add", "xor", "smax", "umin", "", ""]) {
                    "" => format!("extractelement T {other}, i32 {}", self.rng.i64(0..lanes)),
                    name => format!("call L @llvm.vector.reduce.{name}(T {last})"),
                };
                let (lane, changed) = (self.emit(&lane), self.pick(&["add L _, 0", "add L _, 9"]));
                format!(
                    "insertelement T {last}, L {}, i32 {}",
                    self.emit(&changed.replace('_', &lane)),
                    self.rng.i64(0..lanes)
                )
            }
            11 => {
                let (total, lane) = (lanes * bits, [8, 16, 32, 64][self.rng.usize(..4)]);
                let ty = if total % lane == 0 { format!("<{} x i{lane}>", total / lane) } else { format!("i{total}") };
                let cast = self.emit(&format!("bitcast T {last} to {ty}"));
                format!("bitcast {ty} {} to T", self.emit(&format!("add {ty} {cast}, {cast}")))
            }
            12 if bits >= 32 => {
                let (ty, sign) = (self.float_type(), self.pick(&["s", "u"]));
                let [x, y] = [last, "%b"].map(|value| self.emit(&format!("or T {value}, splat (L 1)")));
                let [x, y] = [x, y].map(|value| self.emit(&format!("{sign}itofp T {value} to {ty}")));
                let mixed = match self.pick(&["fadd", "fsub", "fmul", "fdiv", "minnum", "maxnum", ""]) {
                    "" => return self.small(&ty, &x, sign),
                    name if name.starts_with('f') => self.emit(&format!("{name} {ty} {x}, {y}")),
                    name => self.emit(&format!("call {ty} @llvm.{name}({ty} {x}, {ty} {y})")),
                };
                let more = self.pick(&["fneg F _", "call F @llvm.fabs(F _)", "call F @llvm.floor(F _)"]);
                format!("bitcast {ty} {} to T", self.emit(&more.replace('F', &ty).replace('_', &mixed)))
            }
            13 => {
                let lane = self.emit(&format!("extractelement T {last}, i32 0"));
                format!("select i1 {}, T {last}, T {other}", self.emit(&format!("trunc L {lane} to i1")))
            }
            _ => {
                let pair = self.emit(&format!("call {{T, M}} @llvm.uadd.with.overflow(T {last}, T {other})"));
                let [sum, carry] = [0, 1].map(|index| self.emit(&format!("extractvalue {{T, M}} {pair}, {index}")));
                format!("select M {carry}, T %a, T {sum}")
            }
        };
        self.emit(&instruction)
    }

    /// The root of a float's magnitude, as an integer.
    fn small(&mut self, ty: &str, value: &str, sign: &str) -> String {
        let magnitude = self.emit(&format!("call {ty} @llvm.fabs({ty} {value})"));
        let root = self.emit(&format!("call {ty} @llvm.sqrt({ty} {magnitude})"));
        self.emit(&format!("fpto{sign}i {ty} {root} to T"))
    }
}

fn function(rng: &mut Rng, number: usize) -> String {
    let bits = 8 << rng.u32(..4);
    let lanes = [64 / bits, 128 / bits, 128 / bits, 256 / bits, 512 / bits, 2, 3, 4][rng.usize(..8)].min(32);
    let (steps, mut chain) = (rng.u8(1..4), Chain { rng, lanes, bits, text: String::new(), count: 0 });
    let last = (0..steps).fold("%a".to_owned(), |last, _| chain.step(&last));
    let (ty, other) = (chain.of(&format!("i{bits}")), chain.operand().replace('L', &format!("i{bits}")));
    format!(
        "define void @f{number}(ptr %in0, ptr %in1, ptr %out) {{
        entry:\n  %a = load {ty}, ptr %in0, align 8\n  %b = load {ty}, ptr %in1, align 8\n{}  %byte = load i8, ptr %in1
          %rarely = icmp eq i8 %byte, 1\n  br i1 %rarely, label %then, label %join
        then:\n  store volatile i8 1, ptr %out\n  br label %join
        join:\n  %merged = phi {ty} [{last}, %entry], [{other}, %then]\n  store {ty} %merged, ptr %out, align 8\n  ret void\n}}\n",
        chain.text
    )
}

on_each_machine!(vector_operations_give_what_llc_gives);

fn vector_operations_give_what_llc_gives(machine: &Machine) {
    compare_with_llc(machine, &chains());
}

pub fn chains() -> Vec<String> {
    draw(800, function)
}
