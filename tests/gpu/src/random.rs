//! Random kernels, free of undefined behaviour by construction.
//!
//! Each variable has a type and is either uniform or not. A uniform expression reads only uniform variables, so scalar
//! code and scalar branches survive; assigning one under a divergent branch then tests the compiler's analysis.

use fastrand::Rng;

use crate::Source;

#[derive(Clone, Copy, PartialEq)]
enum Type {
    Integer { signed: bool, bits: u32 },
    Float { bits: u32 },
}

const U32: Type = Type::Integer { signed: false, bits: 32 };

impl std::fmt::Display for Type {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match *self {
            Self::Integer { signed, bits } => write!(f, "{}{bits}", if signed { 'i' } else { 'u' }),
            Self::Float { bits } => f.write_str(if bits == 32 { "float" } else { "double" }),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Spread {
    Uniform,
    Divergent,
}

#[derive(Clone)]
struct Variable {
    name: String,
    ty: Type,
    spread: Spread,
}

struct Generator {
    random: Rng,
    variables: Vec<Variable>,
    /// The counters of the loops around the statement being made.
    counters: Vec<String>,
    /// The device functions so far, with the types of the result and of two parameters.
    functions: Vec<(String, [Type; 3])>,
    /// The statement that leaves the function being made.
    exit: String,
}

/// A source with one kernel, which depends only on the seed.
pub fn random_source(seed: u64) -> Source {
    let (variables, counters, functions) = Default::default();
    let mut generator = Generator { random: Rng::with_seed(seed), variables, counters, functions, exit: String::new() };
    let name = format!("random_{seed}");
    let mut text = "#include \"prelude.h\"\n\n".to_owned();
    for index in 0..generator.below(5).saturating_sub(2) {
        text += &generator.function(format!("f{index}"));
    }
    text += &generator.kernel(&name);
    Source { name, text }
}

/// The bits of a value, as an integer.
fn bits_of(value: &str, ty: Type) -> String {
    if let Type::Float { bits } = ty { format!("bits{bits}({value})") } else { value.to_owned() }
}

fn convert(value: &str, from: Type, to: Type) -> String {
    match (from, to) {
        // Only a float in range may be converted, and a NaN is in none.
        (Type::Float { .. }, Type::Integer { signed, bits }) => {
            let (least, limit) =
                (if signed { format!("-0x1p{}f", bits - 1) } else { "0".into() }, bits - u32::from(signed));
            format!("({{ {from} t = {value}; ({to})(t >= {least} && t < 0x1p{limit}f ? t : 7); }})")
        }
        _ => format!("({to}){value}"),
    }
}

impl Generator {
    fn below(&mut self, limit: u32) -> u32 {
        self.random.u32(..limit)
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u32) as usize].clone()
    }

    fn any_type(&mut self) -> Type {
        match self.below(5) {
            0 => Type::Float { bits: self.pick(&[32, 32, 64]) },
            _ => Type::Integer { signed: self.random.bool(), bits: self.pick(&[8, 16, 32, 32, 32, 64]) },
        }
    }

    fn any_spread(&mut self) -> Spread {
        self.pick(&[Spread::Uniform, Spread::Divergent, Spread::Divergent])
    }

    fn function(&mut self, name: String) -> String {
        let types @ [result, first, second] = [(); 3].map(|()| self.any_type());
        let parameter = |(name, ty): (&str, Type)| Variable { name: name.into(), ty, spread: Spread::Divergent };
        self.variables = [("p", first), ("q", second)].map(parameter).into();
        self.exit = format!("return {};", self.expression(result, Spread::Divergent, 1));
        let (body, value) = (self.block(1, 1), self.expression(result, Spread::Divergent, 2));
        let head =
            format!("NOINLINE {result} {name}(GLOBAL u32 *o, GLOBAL const u32 *in, u32 a, {first} p, {second} q)");
        self.functions.push((name, types));
        format!("{head} {{\n  u32 cells[8] = {{a}};\n{body}  return {value};\n}}\n\n")
    }

    fn kernel(&mut self, name: &str) -> String {
        let mut text = format!("K({name}) {{\n  GLOBAL u32 *o = out + GID * 16;\n  u32 cells[8] = {{n, GID}};\n");
        self.variables.clear();
        for index in 0..4 + self.below(9) {
            let (name, ty, spread) = (format!("x{index}"), self.any_type(), self.any_spread());
            let at = format!("{} * 16 + {index}", if spread == Spread::Uniform { "GROUP_ID(x)" } else { "GID" });
            text += &match ty {
                Type::Float { .. } => format!("  {ty} {name} = (i32)in[{at}] * 0x1p-22f;\n"),
                Type::Integer { .. } => format!("  {ty} {name} = join(in[{at}], in[{at} + 1]);\n"),
            };
            self.variables.push(Variable { name, ty, spread });
        }
        self.exit = "return;".into();
        text += &(self.block(3, 1) + &self.block(3, 1));
        for (index, variable) in self.variables.iter().enumerate() {
            let bits = bits_of(&variable.name, variable.ty);
            text += &format!("  o[{}] = (u64){bits} + ((u64){bits} >> 32) * 3;\n", index + 4);
        }
        text + "}\n"
    }

    fn block(&mut self, depth: u32, indent: usize) -> String {
        (0..1 + self.below(3)).map(|_| format!("{}{}\n", "  ".repeat(indent), self.statement(depth, indent))).collect()
    }

    fn braces(&mut self, depth: u32, indent: usize) -> String {
        format!("{{\n{}{}}}", self.block(depth - 1, indent + 1), "  ".repeat(indent))
    }

    fn statement(&mut self, depth: u32, indent: usize) -> String {
        let (spread, target) = (self.any_spread(), self.pick(&self.variables.clone()));
        match self.below(if depth == 0 { 10 } else { 18 }) {
            0 => format!("o[{} & 3] += {};", self.expression(U32, spread, 0), self.expression(U32, spread, 2)),
            1 => format!("cells[{} & 7] ^= {};", self.expression(U32, spread, 0), self.expression(U32, spread, 1)),
            2 | 3 if !self.counters.is_empty() => {
                format!("if ({}) {};", self.condition(spread, 1), self.pick(&["break", "continue"]))
            }
            4 if indent > 1 => {
                let (rare, mark) = (self.expression(U32, spread, 1), bits_of(&target.name, target.ty));
                format!("if ({rare} % 7 == 3) {{ o[0] ^= {mark}; {} }}", self.exit)
            }
            5 if !self.functions.is_empty() => {
                let (name, [result, first, second]) = self.pick(&self.functions.clone());
                let (p, q) = (self.expression(first, spread, 1), self.expression(second, spread, 1));
                format!("{} = {};", target.name, convert(&format!("{name}(o, in, a, {p}, {q})"), result, target.ty))
            }
            10 | 11 => format!("if ({}) {}", self.condition(spread, 1), self.braces(depth, indent)),
            12 | 13 => {
                let condition = self.condition(spread, 1);
                format!("if ({condition}) {} else {}", self.braces(depth, indent), self.braces(depth, indent))
            }
            14..=16 => {
                let (counter, bound) = (format!("i{indent}"), self.expression(U32, spread, 1));
                self.counters.push(counter.clone());
                let body = self.braces(depth, indent);
                self.counters.pop();
                format!("for (u32 {counter} = {bound} % 5; {counter} < 5; {counter}++) {body}")
            }
            17 => {
                let mut text = format!("switch ({} % 5) {{", self.expression(U32, spread, 1));
                for label in ["case 0", "case 2", "default"] {
                    text += &format!(" {label}: {}{}", self.braces(1, indent), self.pick(&["", " break;", " break;"]));
                }
                text + " }"
            }
            _ => {
                // Mixing in the old value keeps earlier statements alive.
                let (value, name) = (self.expression(target.ty, target.spread, 2), target.name);
                let keeps = if matches!(target.ty, Type::Float { .. }) { "+=" } else { "^=" };
                format!("{name} {} {value};", self.pick(&["=", keeps, keeps]))
            }
        }
    }

    fn condition(&mut self, spread: Spread, depth: u32) -> String {
        let ty = self.any_type();
        match self.below(6) {
            0 if depth > 0 => {
                let (left, other) = (self.condition(spread, depth - 1), self.operand_spread(spread));
                format!("({left} {} {})", self.pick(&["&&", "||", "^"]), self.condition(other, depth - 1))
            }
            1 | 2 => format!("({} >> {} & 1)", self.expression(U32, spread, depth), self.below(8)),
            _ => {
                let (left, right) = self.operands(ty, spread, depth);
                let relation = self.pick(&["<", "<=", ">", ">=", "<", ">", "==", "!="]);
                format!("{}({left} {relation} {right})", self.pick(&["", "!"]))
            }
        }
    }

    fn operand_spread(&mut self, spread: Spread) -> Spread {
        if spread == Spread::Uniform { spread } else { self.any_spread() }
    }

    fn operands(&mut self, ty: Type, spread: Spread, depth: u32) -> (String, String) {
        let other = self.operand_spread(spread);
        let (left, right) = (self.expression(ty, spread, depth), self.expression(ty, other, depth));
        if self.random.bool() { (left, right) } else { (right, left) }
    }

    fn leaf(&mut self, ty: Type, spread: Spread) -> String {
        let usable = |variable: &&Variable| spread == Spread::Divergent || variable.spread == Spread::Uniform;
        let mut choices: Vec<_> = self.variables.iter().filter(usable).cloned().collect();
        if self.random.bool() && choices.iter().any(|variable| variable.ty == ty) {
            choices.retain(|variable| variable.ty == ty);
        }
        match (self.below(10), ty) {
            (0 | 1, Type::Float { .. }) => {
                format!("({ty}){}", self.pick(&["0.5", "-1.0", "4.0", "0.1", "1e-39", "3e9"]))
            }
            (0, _) => format!("({ty}){}", self.below(90) as i32 - 20),
            (1, _) => format!("({ty}){:#x}ul", self.random.u64(..) >> self.below(64)),
            (2, _) if !self.counters.is_empty() => format!("({ty}){}", self.pick(&self.counters.clone())),
            _ if choices.is_empty() => format!("({ty})a"),
            _ => {
                let variable = self.pick(&choices);
                convert(&variable.name, variable.ty, ty)
            }
        }
    }

    /// An expression of exactly this type, which binds as tightly as a cast.
    fn expression(&mut self, ty: Type, spread: Spread, depth: u32) -> String {
        let Some(depth) = depth.checked_sub(1) else { return self.leaf(ty, spread) };
        let (x, y) = self.operands(ty, spread, depth);
        let text = match (self.below(12), ty) {
            (0, _) => format!("{} ? {x} : {y}", self.condition(spread, 0)),
            (1, _) => {
                let from = self.any_type();
                convert(&self.expression(from, spread, depth), from, ty)
            }
            (2, _) if spread == Spread::Divergent && self.random.bool() => {
                format!("cells[{} & 7]", self.leaf(U32, spread))
            }
            (2, _) => format!("in[{} % 4096]", self.expression(U32, spread, depth)),
            (_, Type::Float { bits }) => self.float_operation(&x, &y, if bits == 32 { "f" } else { "" }),
            (_, Type::Integer { signed, bits }) => self.integer_operation(&x, &y, signed, bits),
        };
        format!("({ty})({text})")
    }

    fn float_operation(&mut self, x: &str, y: &str, suffix: &str) -> String {
        match self.below(10) {
            0 => format!("__builtin_{}{suffix}({x})", self.pick(&["fabs", "floor", "ceil", "trunc", "rint"])),
            1 => format!("__builtin_sqrt{suffix}(__builtin_fabs{suffix}({x}))"),
            2 => format!("__builtin_fma{suffix}({x}, -{y}, {x})"),
            _ => format!("{x} {} {y}", self.pick(&["+", "+", "-", "*", "*", "/"])),
        }
    }

    fn integer_operation(&mut self, x: &str, y: &str, signed: bool, bits: u32) -> String {
        // Unsigned, and too wide to be promoted to int, so it wraps.
        let (ty, wrapping) = (Type::Integer { signed, bits }, Type::Integer { signed: false, bits: bits.max(32) });
        match self.below(16) {
            0 => format!("({wrapping}){x} << ({y} & {})", bits - 1),
            1 => format!("{x} >> ({y} & {})", bits - 1),
            2 => format!("{x} >> {} & {:#x}", self.below(bits), (1u32 << self.below(bits.min(31))) * 2 - 1),
            3 => format!("{x} {} ({{ {ty} d = {y}; d == 0 || d == ({ty})-1 ? 3 : d; }})", self.pick(&["/", "%"])),
            4 => format!("{x} {} {}", self.pick(&["/", "%"]), 2 + self.below(100)),
            5 => format!("__builtin_elementwise_{}({x}, {y})", self.pick(&["min", "max"])),
            6 => format!("__builtin_rotateleft{bits}({x}, {y})"),
            7 => format!("__builtin_{}((u64){x} | 256)", self.pick(&["popcountl", "clzl", "ctzl"])),
            8 => format!("{x} {} ~{y}", self.pick(&["&", "|", "^"])),
            _ => format!("({wrapping}){x} {} {y}", self.pick(&["+", "+", "-", "*", "&", "|", "^"])),
        }
    }
}
