//! Rebuilds the crate when a case, a profile or the specification changes, since they are embedded.

fn main() {
    for folder in ["cases", "profiles", "spec"] {
        println!("cargo::rerun-if-changed={folder}/");
    }
}
