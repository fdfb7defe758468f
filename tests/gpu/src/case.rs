//! A source with its inputs and expected results, ready to judge any number of compilers.

use std::fmt;
use std::sync::OnceLock;

use crate::sim::{Fault, Launch};
use crate::source::{Source, kernels};
use crate::{Processor, host, link};

pub struct Case {
    source: Source,
    clang_flags: String,
    ir: [OnceLock<String>; 2],
    expected: OnceLock<Vec<(Launch, Vec<u32>)>>,
}

pub enum Symptom {
    /// The object did not link or load.
    Unusable(String),
    Fault(Box<Fault>),
    /// The first word of `out` that is wrong, and how many are.
    Differs {
        index: usize,
        found: u32,
        expected: u32,
        count: usize,
    },
}

pub struct Failure {
    /// `source/kernel`, or the source alone if no kernel could run.
    pub name: String,
    pub processor: Processor,
    pub symptom: Symptom,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} on {}: ", self.name, self.processor)?;
        match &self.symptom {
            Symptom::Unusable(why) => f.write_str(why),
            Symptom::Fault(fault) => write!(f, "{fault}"),
            Symptom::Differs { index, found, expected, count } => {
                write!(f, "out[{index}] is {found:#010x}, not {expected:#010x} ({count} words differ)")
            }
        }
    }
}

impl fmt::Debug for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Case {
    /// `clang_flags`, such as `-O2`, are for making the IR. Clang and the host run when they are first needed.
    pub fn new(source: &Source, clang_flags: &str) -> Self {
        Self {
            source: source.clone(),
            clang_flags: clang_flags.into(),
            ir: Default::default(),
            expected: OnceLock::new(),
        }
    }

    pub fn source(&self) -> &Source {
        &self.source
    }

    pub fn ir(&self, processor: Processor) -> &str {
        self.ir[processor as usize].get_or_init(|| self.source.ir(processor, &self.clang_flags))
    }

    /// Compiles the IR to a relocatable object with `compiler`, and runs every kernel.
    pub fn check(&self, processor: Processor, compiler: impl Fn(&str, Processor) -> Vec<u8>) -> Vec<Failure> {
        self.check_object(processor, &compiler(self.ir(processor), processor))
    }

    pub fn check_object(&self, processor: Processor, object: &[u8]) -> Vec<Failure> {
        let unusable =
            |why| vec![Failure { name: self.source.name.clone(), processor, symptom: Symptom::Unusable(why) }];
        let object = match link(object) {
            Ok(object) if object.processor() == processor => object,
            Ok(object) => return unusable(format!("the object is for {}", object.processor())),
            Err(why) => return unusable(why),
        };
        let failures = self.expected(processor).iter().filter_map(|(launch, expected)| {
            let symptom =
                launch.run(&object).map_or_else(|fault| Some(Symptom::Fault(fault)), |out| compare(&out, expected));
            Some(Failure { name: format!("{}/{}", self.source.name, launch.kernel), processor, symptom: symptom? })
        });
        failures.collect()
    }

    fn expected(&self, processor: Processor) -> &[(Launch, Vec<u32>)] {
        self.expected.get_or_init(|| {
            let name = &self.source.name;
            let launches: Vec<_> =
                kernels(self.ir(processor)).into_iter().map(|(name, size)| launch(name, size)).collect();
            assert!(!launches.is_empty(), "{name} has no kernel");
            let outputs =
                host::run(&self.source, &launches).unwrap_or_else(|error| panic!("{name} on the host: {error}"));
            launches.into_iter().zip(outputs).collect()
        })
    }
}

fn compare(found: &[u32], expected: &[u32]) -> Option<Symptom> {
    let mut wrong = (0..expected.len()).filter(|&index| found[index] != expected[index]);
    let index = wrong.next()?;
    Some(Symptom::Differs { index, found: found[index], expected: expected[index], count: 1 + wrong.count() })
}

/// Words at the edges of the integers, of f32, and of the upper half of f64.
const EDGES: &[u32] = &[
    0,
    0,
    1,
    2,
    0xff,
    0x8000,
    0xffff,
    0x000f_ffff,
    0x0010_0000,
    0x007f_ffff,
    0x0080_0000,
    0x3f80_0000,
    0x3ff0_0000,
    0x7f7f_ffff,
    0x7f80_0000,
    0x7fef_ffff,
    0x7ff0_0000,
    0x7fff_ffff,
    0x8000_0000,
    0xff80_0000,
    0xffff_fffe,
    0xffff_ffff,
];

/// Three groups along x and two along any other axis in use, with an `n` that ends within a wave.
fn launch(kernel: String, group_size: [u32; 3]) -> Launch {
    let groups = [3, group_size[1].min(2), group_size[2].min(2)];
    let items: u32 = group_size.iter().chain(&groups).product();
    let mut random =
        fastrand::Rng::with_seed(kernel.bytes().fold(0, |seed: u64, byte| seed.rotate_left(5) ^ u64::from(byte)));
    let word = |_| if random.u8(..6) == 0 { EDGES[random.u32(..) as usize % EDGES.len()] } else { random.u32(..) };
    let input = (0..16 * items).map(word).collect();
    Launch { kernel, group_size, groups, input, n: items - items / 9, a: random.u32(..), step_limit: 2_000_000 }
}
