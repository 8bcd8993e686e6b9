//! Rebuilds the crate when a case changes, since the cases are embedded.

fn main() {
    println!("cargo::rerun-if-changed=cases/");
}
