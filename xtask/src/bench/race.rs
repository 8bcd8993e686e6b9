//! Times several sides in turns, so that whatever else the machine does hits them alike.

use std::io::Write;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};

/// One piece of work. It gives the milliseconds that it took, and fails if the work was not done.
pub(super) type Side<'a> = Box<dyn FnMut() -> Result<f64> + 'a>;

/// The median time of each side, after a tenth as many rounds that do not count.
pub(super) fn medians<const N: usize>(rounds: usize, mut sides: [Side<'_>; N]) -> Result<[f64; N]> {
    let warming = rounds.div_ceil(10);
    let mut times = [const { Vec::new() }; N];
    let mut order: [usize; N] = std::array::from_fn(|side| side);
    let mut random = fastrand::Rng::with_seed(1);
    for round in 0..warming + rounds {
        random.shuffle(&mut order);
        for side in order {
            let time = sides[side]()?;
            times[side].extend((round >= warming).then_some(time));
        }
    }
    Ok(times.map(|mut times| {
        times.sort_by(f64::total_cmp);
        times[times.len() / 2]
    }))
}

/// A process to time: what it reads, and a text that it prints only if it did its work.
pub(super) struct Process {
    pub(super) command: Command,
    pub(super) input: String,
    pub(super) prints: &'static str,
}

impl Process {
    /// The milliseconds from its start to its end.
    pub(super) fn time(&mut self) -> Result<f64> {
        let started = Instant::now();
        self.output()?;
        Ok(started.elapsed().as_secs_f64() * 1e3)
    }

    /// Runs it, and gives its stdout and stderr.
    pub(super) fn output(&mut self) -> Result<(String, String)> {
        let command = self.command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.stderr(Stdio::piped()).spawn()?;
        // A side that needs no input may have ended already.
        let _ = child.stdin.take().context("no stdin")?.write_all(self.input.as_bytes());
        let ended = child.wait_with_output()?;
        let [out, err] = [&ended.stdout, &ended.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        ensure!(
            ended.status.success() && out.contains(self.prints),
            "{:?} was to print `{}`, and ended with {}:\n{out:.2000}{err:.2000}",
            self.command.get_args().last().unwrap_or_default(),
            self.prints,
            ended.status
        );
        Ok((out.into(), err.into()))
    }

    pub(super) fn side<'a>(mut self) -> Side<'a> {
        Box::new(move || self.time())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn warming_rounds_and_outliers_do_not_count() {
        let side = |times: [f64; 4]| -> Side<'_> {
            let mut times = times.into_iter();
            Box::new(move || times.next().context("too many rounds"))
        };
        let sides = [side([99.0, 1.0, 50.0, 2.0]), side([0.0, 7.0, 5.0, 6.0])];
        assert_eq!(medians(3, sides).unwrap(), [2.0, 6.0]);
    }

    #[test]
    fn a_side_that_did_not_do_its_work_has_no_time() {
        for (script, timed) in [("cat", true), ("echo other", false), ("cat; exit 1", false)] {
            let mut command = Command::new("/bin/sh");
            command.args(["-c", script]);
            let time = Process { command, input: "done".into(), prints: "done" }.time();
            assert_eq!(time.is_ok(), timed, "{script}");
        }
    }
}
