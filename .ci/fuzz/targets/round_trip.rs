#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| olmrender::fuzzing::round_trip(bytes));
