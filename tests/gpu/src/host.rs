//! Runs a source's kernels on the host, for the results that the simulator must match.

use crate::sim::Launch;
use crate::source::{COMMON_FLAGS, Source};

/// What `out` holds after each launch. Undefined behaviour traps, so it cannot pass for a wrong result.
pub fn run(source: &Source, launches: &[Launch]) -> Result<Vec<Vec<u32>>, String> {
    let folder = source.unpack();
    let mut main = include_str!("../kernels/host.c").to_owned() + "int main(void) {\n";
    for Launch { kernel, group_size: [x, y, z], groups: [gx, gy, gz], input, n, a, .. } in launches {
        let shape = format!("(u32[]){{{x}, {y}, {z}}}, (u32[]){{{gx}, {gy}, {gz}}}");
        main += &format!("  extern Kernel {kernel};\n  host_launch({kernel}, {shape}, {}, {n}u, {a}u);\n", input.len());
    }
    folder.write("main.c", main + "}\n");
    let inputs = launches.iter().flat_map(|launch| &launch.input);
    folder.write("input", inputs.flat_map(|word| word.to_le_bytes()).collect::<Vec<u8>>());
    let checks = "-fsanitize=undefined,float-cast-overflow -fno-sanitize=function -fsanitize-trap=all";
    folder.run(&format!("clang-22 {COMMON_FLAGS} {checks} -DHOST -x c source.cl main.c -o host -lm"))?;
    let output = folder.run("timeout 60 ./host")?;
    let mut words = output.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word));
    Ok(launches.iter().map(|launch| words.by_ref().take(launch.input.len()).collect()).collect())
}
