//! Reads the conversation from the transcript that an agent keeps on disk.

use std::{fs::File, io::ErrorKind, path::Path};

use hookspan_core::{
    Message,
    adapter::{Failure, Part},
};

/// A part of the conversation in the file at `path`. `last` reads that many messages from its end.
///
/// A session that has just begun, or that is not saved, has no file and so no conversation.
pub(crate) fn history(
    path: &Path,
    part: Part,
    last: impl FnOnce(usize) -> Vec<Message>,
) -> Result<Vec<Message>, Failure> {
    if let Err(error) = File::open(path)
        && error.kind() != ErrorKind::NotFound
    {
        return Err(Failure::Error(format!("{} cannot be read ({error})", path.display())));
    }
    Ok(part.of(last(match part {
        Part::All => usize::MAX,
        Part::Last(count) => count,
    })))
}
