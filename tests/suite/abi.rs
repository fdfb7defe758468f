//! Random C signatures, with the caller compiled by minillc and the callee by clang, and the other way round.

use std::fmt::Write;

use fastrand::Rng;
use minillc::OptLevel;
use minillc_tests::{Machine, Scratch, compile, on_each_machine};

const FUNCTIONS: usize = 150;
const PRELUDE: &str = "#include <stdarg.h>
#include <stdio.h>
#ifdef __SIZEOF_INT128__
typedef __int128 widest;
#else
typedef long long widest;
#endif
void wrong(const char *);
";

/// The first four are promoted when they are variable arguments, so they are never used as those.
const SCALARS: [&str; 12] = [
    "_Bool",
    "signed char",
    "unsigned short",
    "float",
    "int",
    "long",
    "unsigned",
    "double",
    "double",
    "long double",
    "widest",
    "char *",
];

/// A type, and the scalars in it: the path to each, and its type.
#[derive(Clone)]
struct Type {
    name: String,
    scalars: Vec<(String, &'static str)>,
}

fn structure(rng: &mut Rng, number: usize, header: &mut String) -> Type {
    let same = rng.bool().then(|| ["float", "double", "long double", "int"][rng.usize(..4)]);
    let types = (0..[rng.usize(1..6), rng.usize(1..6), rng.usize(1..20)][rng.usize(..3)])
        .map(|_| same.unwrap_or_else(|| SCALARS[[0, 1, 2, 3, 4, 5, 7, 10][rng.usize(..8)]]));
    let scalars: Vec<_> = types.enumerate().map(|(index, ty)| (format!(".m{index}"), ty)).collect();
    let members: String = scalars.iter().map(|(path, ty)| format!("{ty} {}; ", &path[1..])).collect();
    let attribute = ["", "", "", "__attribute__((packed))", "__attribute__((aligned(16)))"][rng.usize(..5)];
    writeln!(header, "typedef struct {attribute} {{ {members}}} s{number};").unwrap();
    Type { name: format!("s{number}"), scalars }
}

/// For each scalar of a variable, `statement` with `L` for the scalar and `R` for the value that it is to have.
fn for_each_scalar(ty: &Type, variable: &str, salt: usize, statement: &str) -> String {
    let lines = ty.scalars.iter().zip(salt * 7..).map(|((path, scalar), number)| {
        let value = match *scalar {
            "widest" => format!("(((widest){number} << (4 * sizeof(widest) + 6)) - 3)"),
            "_Bool" => format!("{}", number % 2),
            _ => format!("({scalar})(long)({number} * -37)"),
        };
        statement.replace('L', &format!("{variable}{path}")).replace('R', &value)
    });
    lines.collect()
}

/// The text of the callers and of the callees.
fn program(rng: &mut Rng) -> [String; 2] {
    const SET: &str = "L = R; ";
    const CHECK: &str = "if (L != R) wrong(__func__); ";
    let mut header = PRELUDE.to_owned();
    let scalar = |name: &'static str| Type { name: name.into(), scalars: vec![(String::new(), name)] };
    let mut types: Vec<_> = SCALARS.into_iter().map(scalar).collect();
    types.extend((0..16).map(|number| structure(rng, number, &mut header)));
    let (mut callers, mut callees) =
        (String::new(), "void wrong(const char *name) { printf(\"wrong in %s\\n\", name); }\n".to_owned());
    for function in 0..FUNCTIONS {
        let (count, result) = (rng.usize(1..16), &types[rng.usize(..types.len())]);
        let named = if rng.u8(..3) == 0 { rng.usize(1..=count) } else { count + 1 };
        let parameters: Vec<_> =
            (0..count).map(|index| &types[rng.usize(if index + 1 < named { 0 } else { 4 }..types.len())]).collect();
        let declared: Vec<_> =
            parameters.iter().take(named).enumerate().map(|(index, ty)| format!("{} a{index}", ty.name)).collect();
        let signature = format!(
            "{} f{function}({}{})",
            result.name,
            declared.join(", "),
            if named <= count { ", ..." } else { "" }
        );
        writeln!(header, "{signature};").unwrap();

        write!(callees, "{signature} {{ ").unwrap();
        write!(callers, "void call{function}(void) {{ ").unwrap();
        for (index, ty) in parameters.iter().enumerate() {
            if index == named {
                write!(callees, "va_list list; va_start(list, a{}); ", named - 1).unwrap();
            }
            if index >= named {
                write!(callees, "{0} a{index} = va_arg(list, {0}); ", ty.name).unwrap();
            }
            callees += &for_each_scalar(ty, &format!("a{index}"), function + index, CHECK);
            write!(
                callers,
                "{} a{index}; {}",
                ty.name,
                for_each_scalar(ty, &format!("a{index}"), function + index, SET)
            )
            .unwrap();
        }
        let arguments: Vec<_> = (0..count).map(|index| format!("a{index}")).collect();
        writeln!(callees, "{} r; {}return r; }}", result.name, for_each_scalar(result, "r", function, SET)).unwrap();
        writeln!(
            callers,
            "{} r = f{function}({}); {}}}",
            result.name,
            arguments.join(", "),
            for_each_scalar(result, "r", function, CHECK)
        )
        .unwrap();
    }
    let calls: String = (0..FUNCTIONS).map(|function| format!("call{function}(); ")).collect();
    [format!("{header}{callers}int main(void) {{ {calls}puts(\"done\"); }}\n"), header + &callees]
}

on_each_machine!(calls_agree_with_clang_both_ways);

fn calls_agree_with_clang_both_ways(machine: &Machine) {
    let scratch = Scratch::default();
    let sources = program(&mut Rng::with_seed(1));
    for (ours, theirs) in [(0, 1), (1, 0)] {
        scratch.write("theirs.c", &sources[theirs]);
        scratch.run(&format!("clang-22 --target={} -O1 -w -c theirs.c", machine.triple));
        for (flag, level) in [("-O0", OptLevel::O0), ("-O2", OptLevel::O2)] {
            scratch.write(
                "ours.o",
                compile(machine.clang(&scratch.write("ours.c", &sources[ours]), &[flag]), &machine.checked(level)),
            );
            assert_eq!(machine.execute(&scratch, "ours.o theirs.o"), "done\n");
        }
    }
}
