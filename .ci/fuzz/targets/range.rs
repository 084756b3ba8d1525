#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| olmrender::fuzzing::range(text));
