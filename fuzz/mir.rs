#![no_main]

libfuzzer_sys::fuzz_target!(|text: &[u8]| minillc_fuzz::check(text, minillc::Language::Mir));
