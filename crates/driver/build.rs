//! Links the command at a fixed address. Relocating the instruction tables would take a quarter of its start-up.

fn main() {
    if std::env::var("TARGET").is_ok_and(|target| target.ends_with("linux-gnu")) {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
