//! The two functions that dependencies take from the C maths library. With these in the binary,
//! that library is not loaded, which is a tenth of what an event costs.

#![allow(unsafe_code, reason = "each has the signature and the meaning of the C function")]

#[unsafe(no_mangle)]
extern "C" fn pow(base: f64, exponent: f64) -> f64 {
    libm::pow(base, exponent)
}

#[unsafe(no_mangle)]
extern "C" fn log2(number: f64) -> f64 {
    libm::log2(number)
}
