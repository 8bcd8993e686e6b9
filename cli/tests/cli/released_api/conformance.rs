//! The doc test of `hookspan-conformance`, as it was released.

use hookspan_conformance::{Network, Report, Runner, Suite};

#[test]
fn the_released_doc_test_still_runs() -> Result<(), hookspan_conformance::Error> {
    let suite = Suite::load(None, None, &["claude/exit-codes/exit-2-blocks-the-call".into()])?;
    // Only a subject that needs a migration runs the `hookspan` binary.
    let runner = Runner::new("reference", "hookspan".as_ref())?;
    let results = runner.run(suite.cases(), runner.usual_jobs(), &|result| {
        assert!(result.id.starts_with("claude/"))
    });

    let report = Report::new(results, Network::Open { reason: "it was not isolated".into() });
    assert_eq!(report.summary.score, Some(100.0));
    Ok(())
}
