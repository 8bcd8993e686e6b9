//! What must hold of hookspan's parsers for any input: one function for each fuzz target.
//!
//! Each takes the fuzzer's bytes, and panics if a property fails. None runs a command.

mod answers;
mod calls;
mod conditions;
mod edits;
mod input;
mod json;
mod patch;
mod paths;
mod programs;
mod project;
mod settings;

pub use self::{
    answers::answers, calls::calls, conditions::conditions, edits::edits, json::json, patch::patch,
    paths::paths, programs::programs, settings::settings,
};

#[cfg(test)]
mod tests {
    use std::{fs, path::Path};

    macro_rules! hold_for_their_seeds {
        ($($target:ident),*) => {$(
            #[test]
            fn $target() {
                let seeds = Path::new(env!("CARGO_MANIFEST_DIR")).join("../seeds");
                for seed in fs::read_dir(seeds.join(stringify!($target))).unwrap() {
                    let seed = seed.unwrap().path();
                    println!("{}", seed.display());
                    super::$target(&fs::read(seed).unwrap());
                }
            }
        )*};
    }

    hold_for_their_seeds!(
        answers, calls, conditions, edits, json, patch, paths, programs, settings
    );
}
