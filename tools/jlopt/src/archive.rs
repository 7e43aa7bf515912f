//! Archives of modules, as Julia's `--output-unopt-bc` writes them.

use std::io::{self, Read};

use juliair_core::{Format, Report};

use crate::optimizer::{Optimized, Optimizer};
use crate::{Error, Streams, parallel};

pub(crate) fn is_archive(contents: &[u8]) -> bool {
    contents.starts_with(b"!<arch>\n")
}

struct Member {
    name: String,
    contents: Vec<u8>,
}

/// Optimises each member, and returns the archive of the results.
pub(crate) fn optimize(
    optimizer: &Optimizer,
    name: &str,
    contents: Vec<u8>,
    jobs: usize,
    streams: &mut Streams<'_>,
) -> Result<Optimized, Error> {
    let members = read(contents).map_err(|cause| Error::Failed(format!("{name}: a damaged archive: {cause}")))?;
    let (mut results, mut report) = (Vec::new(), Report::default());
    let work = |member: &Member| optimizer.module(&format!("{name}({})", member.name), &member.contents);
    parallel::in_order(&members, jobs, streams, work, |optimized, _| {
        let optimized = optimized?;
        report.merge(&optimized.report);
        results.push(optimized.contents);
        Ok(())
    })?;
    let Some(format) = optimizer.format() else { return Ok(Optimized { contents: Vec::new(), report }) };
    let (old, new) = if format == Format::Text { (".bc", ".ll") } else { (".ll", ".bc") };
    let rename = |Member { name, .. }| name.strip_suffix(old).map_or(name.clone(), |stem| format!("{stem}{new}"));
    let contents = write(members.into_iter().map(rename).map(String::into_bytes).collect(), results)
        .map_err(|cause| Error::Failed(format!("{name}: cannot build the archive: {cause}")))?;
    Ok(Optimized { contents, report })
}

fn read(contents: Vec<u8>) -> io::Result<Vec<Member>> {
    let (mut archive, mut members) = (ar::Archive::new(contents.as_slice()), Vec::new());
    while let Some(entry) = archive.next_entry() {
        let (mut entry, mut contents) = (entry?, Vec::new());
        if entry.read_to_end(&mut contents)? as u64 != entry.header().size() {
            return Err(io::Error::other("it ends inside a member"));
        }
        members.push(Member { name: String::from_utf8_lossy(entry.header().identifier()).into_owned(), contents });
    }
    Ok(members)
}

fn write(names: Vec<Vec<u8>>, members: Vec<Vec<u8>>) -> io::Result<Vec<u8>> {
    let mut archive = ar::GnuBuilder::new(Vec::new(), names.clone());
    for (name, contents) in names.into_iter().zip(members) {
        let mut header = ar::Header::new(name, contents.len() as u64);
        header.set_mode(0o644);
        archive.append(&header, contents.as_slice())?;
    }
    archive.into_inner()
}
