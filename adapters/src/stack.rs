//! Room for the parsers of Python and JavaScript, which recurse. A stack overflow aborts the process.

use std::{panic, thread};

/// Generated code nests deeply. Only what is used is ever backed by memory.
const STACK: usize = 1 << 30;

/// Does `work` on a deep stack, if one can be had.
pub(crate) fn deep<T: Send>(work: impl Fn() -> T + Sync) -> T {
    thread::scope(|scope| {
        match thread::Builder::new().stack_size(STACK).spawn_scoped(scope, &work) {
            Ok(worker) => worker.join().unwrap_or_else(|cause| panic::resume_unwind(cause)),
            Err(_) => work(),
        }
    })
}

#[cfg(test)]
mod tests {
    use std::fs;

    use hookspan_core::{Places, System, adapter::Selection};

    use crate::Inventory;

    #[test]
    fn a_module_that_nests_deeply_is_scanned() {
        let folder = tempfile::tempdir().unwrap();
        let places = Places::new(folder.path().join("app"), folder.path().join("home"));
        let nested = "[".repeat(20_000) + &"]".repeat(20_000);
        let module = format!("{nested}; export default (pi) => pi.on('input', () => {{}});");
        fs::create_dir_all(places.resolve(".omp/hooks/pre")).unwrap();
        fs::write(places.resolve(".omp/hooks/pre/a.ts"), module).unwrap();
        let inventory = Inventory::read(&places, &[System::Omp], &Selection::default()).unwrap();
        assert_eq!(inventory.hooks[0].scan(&places).listeners[0].event, "input");
    }
}
