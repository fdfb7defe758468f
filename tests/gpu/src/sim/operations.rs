//! What each vector instruction computes in one lane. A row serves every type that its stems come in.

use super::float::{self, approximate, max, min};
use super::number::{Inputs, Kind, lowest, ones};

/// Stems, a signature for `Mnemonic::types`, and the formula.
pub type Row<T> = (&'static str, &'static str, fn(&Inputs) -> T);

/// Instructions with an integer result.
pub const INTEGER: &[Row<i128>] = &[
    ("mov movrels movreld movrelsd", "s", |v| v.a()),
    ("cndmask", "ss", |v| if v.flag { v.b() } else { v.a() }),
    ("not", "s", |v| !v.a()),
    ("and", "ss", |v| v.a() & v.b()),
    ("or", "ss", |v| v.a() | v.b()),
    ("xor", "ss", |v| v.a() ^ v.b()),
    ("xnor", "ss", |v| !(v.a() ^ v.b())),
    ("add add_nc add_co addc_co add_co_ci", "ss", |v| v.a() + v.b() + v.carry()),
    ("sub sub_nc sub_co subb_co sub_co_ci", "ss", |v| v.a() - v.b() - v.carry()),
    ("subrev subrev_nc subrev_co subbrev_co subrev_co_ci", "ss", |v| v.b() - v.a() - v.carry()),
    ("mul mul_lo", "ss", |v| v.a() * v.b()),
    ("mul_hi", "ss", |v| (v.a() * v.b()) >> 32),
    ("mad mad_legacy", "ssr", |v| v.a() * v.b() + v.c()),
    ("lshlrev", "us", |v| v.b() << (v.raw[0] as u32 % v.types[1].bits)),
    ("lshrrev ashrrev", "us", |v| v.b() >> (v.raw[0] as u32 % v.types[1].bits)),
    ("min", "ss", |v| v.a().min(v.b())),
    ("max", "ss", |v| v.a().max(v.b())),
    ("min3", "sss", |v| v.a().min(v.b()).min(v.c())),
    ("max3", "sss", |v| v.a().max(v.b()).max(v.c())),
    ("med3", "sss", |v| v.c().clamp(v.a().min(v.b()), v.a().max(v.b()))),
    ("minmax", "sss", |v| v.a().min(v.b()).max(v.c())),
    ("maxmin", "sss", |v| v.a().max(v.b()).min(v.c())),
    ("add3", "sss", |v| v.a() + v.b() + v.c()),
    ("or3", "sss", |v| v.a() | v.b() | v.c()),
    ("xor3", "sss", |v| v.a() ^ v.b() ^ v.c()),
    ("xad", "sss", |v| (v.a() ^ v.b()) + v.c()),
    ("and_or", "sss", |v| v.a() & v.b() | v.c()),
    ("lshl_add", "sss", |v| (v.a() << v.amount(1)) + v.c()),
    ("add_lshl", "sss", |v| (v.a() + v.b()) << v.amount(2)),
    ("lshl_or", "sss", |v| v.a() << v.amount(1) | v.c()),
    ("bfi", "sss", |v| v.a() & v.b() | !v.a() & v.c()),
    ("bfe", "sss", |v| v.field(v.amount(1), v.amount(2))),
    ("bfm", "ss", |v| ones(v.amount(0)) << v.amount(1)),
    ("alignbit", "sss", |v| (v.a() << 32 | v.b()) >> v.amount(2)),
    ("alignbyte", "sss", |v| (v.a() << 32 | v.b()) >> (v.c() % 4 * 8)),
    ("perm", "sss", permute),
    ("sad", "ssr", absolute_differences),
    ("bfrev", "s", Inputs::reversed),
    ("bcnt", "ss", |v| i128::from(v.a().count_ones()) + v.b()),
    ("ffbh clz cls", "s", Inputs::leading),
    ("ffbl ctz", "s", |v| lowest(v.a())),
    ("mbcnt_lo", "ss", |v| i128::from((v.a() & ones(v.lane as u32)).count_ones()) + v.b()),
    ("mbcnt_hi", "ss", |v| i128::from((v.a() & ones(v.lane as u32) >> 32).count_ones()) + v.b()),
    ("pack", "ss", |v| v.b() << 16 | v.a()),
    ("cvt", "s", |v| if v.types[0].kind == Kind::Float { v.x() as i128 } else { v.a() }),
    ("cvt_flr cvt_floor", "s", |v| v.x().floor() as i128),
    ("frexp_exp", "s", |v| float::frexp(v.x()).1.into()),
];

/// Instructions with a floating-point result.
pub const FLOAT: &[Row<f64>] = &[
    ("add", "ss", |v| v.x() + v.y()),
    ("sub", "ss", |v| v.x() - v.y()),
    ("subrev", "ss", |v| v.y() - v.x()),
    ("mul", "ss", |v| v.x() * v.y()),
    ("fma fmac fmamk fmaak", "sss", |v| float::fma(v.x(), v.y(), v.z(), v.types[0])),
    ("mad mac madmk madak", "sss", float::mad),
    ("min", "ss", |v| min(v, v.x(), v.y())),
    ("max", "ss", |v| max(v, v.x(), v.y())),
    ("min3", "sss", |v| min(v, min(v, v.x(), v.y()), v.z())),
    ("max3", "sss", |v| max(v, max(v, v.x(), v.y()), v.z())),
    ("med3", "sss", float::median),
    ("minmax", "sss", |v| max(v, min(v, v.x(), v.y()), v.z())),
    ("maxmin", "sss", |v| min(v, max(v, v.x(), v.y()), v.z())),
    ("floor", "s", |v| v.x().floor()),
    ("ceil", "s", |v| v.x().ceil()),
    ("trunc", "s", |v| v.x().trunc()),
    ("rndne", "s", |v| v.x().round_ties_even()),
    ("fract", "s", fraction),
    ("ldexp", "si", |v| float::ldexp(v.x(), v.b())),
    ("frexp_mant", "s", |v| float::frexp(v.x()).0),
    ("cvt", "s", |v| if v.types[0].kind == Kind::Float { v.x() } else { v.a() as f64 }),
    ("ubyte0", "u", |v| v.field(0, 8) as f64),
    ("ubyte1", "u", |v| v.field(8, 8) as f64),
    ("ubyte2", "u", |v| v.field(16, 8) as f64),
    ("ubyte3", "u", |v| v.field(24, 8) as f64),
    ("rcp rcp_iflag", "s", |v| approximate(v, 1.0 / v.x())),
    ("rsq", "s", |v| approximate(v, 1.0 / v.x().sqrt())),
    ("sqrt", "s", |v| approximate(v, v.x().sqrt())),
    ("exp", "s", |v| approximate(v, v.x().exp2())),
    ("log", "s", |v| approximate(v, v.x().log2())),
    ("div_scale", "sss", |v| float::div_scale(v).0),
    ("div_fmas", "sss", float::div_fmas),
    ("div_fixup", "sss", float::div_fixup),
];

/// These flush f32 denormals whatever the mode says.
pub const ALWAYS_FLUSH: &str = "mad mac madmk madak rcp rcp_iflag rsq sqrt exp log";
/// These take a lane mask as their last operand.
pub const MASK_IN: &str = "cndmask addc_co subb_co subbrev_co add_co_ci sub_co_ci subrev_co_ci";

fn permute(v: &Inputs) -> i128 {
    let pool = v.a() << 32 | v.b();
    let byte = |selector: i128| match selector {
        0..8 => pool >> (8 * selector) & 0xff,
        8..12 => (pool >> (16 * (selector - 8) + 15) & 1) * 0xff,
        12 => 0,
        _ => 0xff,
    };
    [0, 8, 16, 24].into_iter().map(|at| byte(v.c() >> at & 0xff) << at).sum()
}

/// The type in the mnemonic is that of the pieces of a 32-bit source.
fn absolute_differences(v: &Inputs) -> i128 {
    let piece = |index: usize, at: u32| v.types[0].extend(v.raw[index] >> at);
    let differences = (0..32).step_by(v.bits() as usize).map(|at| (piece(0, at) - piece(1, at)).abs());
    differences.sum::<i128>() + i128::from(v.raw[2] as u32)
}

fn fraction(v: &Inputs) -> f64 {
    let below_one = float::widen(float::narrow(1.0, v.types[0]) - 1, v.types[0]);
    (v.x() - v.x().floor()).clamp(0.0, below_one)
}
