//! Archives of modules, as Julia's `--output-unopt-bc` writes them.

use std::borrow::Cow;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use object::archive::{MAGIC, THIN_MAGIC};
use object::read::archive::{ArchiveFile, ArchiveMember};

use crate::optimizer::{Optimized, Optimizer};
use crate::{Error, Streams, parallel, places};

pub(crate) fn is_archive(contents: &[u8]) -> bool {
    contents.starts_with(&MAGIC) || contents.starts_with(&THIN_MAGIC)
}

struct Member<'a> {
    name: String,
    contents: Cow<'a, [u8]>,
}

/// Optimises each member of the archive at `path`, and returns the archive of the results, which is never thin.
pub(crate) fn optimize(
    optimizer: &Optimizer,
    path: &Path,
    name: &str,
    contents: &[u8],
    jobs: usize,
    streams: &mut Streams<'_>,
) -> Result<Optimized, Error> {
    let members = read(path, name, contents)?;
    let (mut results, mut whole) = (Vec::new(), Optimized::default());
    let work = |member: &Member<'_>| optimizer.module(&format!("{name}({})", member.name), &member.contents);
    parallel::in_order(&members, jobs, streams, work, |optimized, _| {
        let optimized = optimized?;
        whole.report.merge(&optimized.report);
        whole.summaries.extend(optimized.summaries);
        whole.exports.extend(optimized.exports);
        results.push(optimized.contents);
        Ok(())
    })?;
    let Some(product) = optimizer.product() else { return Ok(whole) };
    let rename = |Member { name, .. }| {
        let name = name.rsplit('/').next().unwrap_or_default();
        let stem = name.strip_suffix(".bc").or_else(|| name.strip_suffix(".ll"));
        stem.map_or(name.to_owned(), |stem| format!("{stem}.{}", product.extension()))
    };
    whole.contents = write(members.into_iter().map(rename).map(String::into_bytes).collect(), results)
        .map_err(|cause| Error::Failed(format!("{name}: cannot build the archive: {cause}")))?;
    Ok(whole)
}

/// The files that hold the members, if `path` is a thin archive. What cannot be read fails later, as an input.
pub(crate) fn thin_members(path: &Path) -> Vec<PathBuf> {
    let mut magic = [0; THIN_MAGIC.len()];
    // Reading from a pipe would use it up.
    let is_thin = path.is_file() && File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok();
    let contents = if is_thin && magic == THIN_MAGIC { fs::read(path).unwrap_or_default() } else { Vec::new() };
    entries(&contents).unwrap_or_default().iter().map(|entry| file_of(entry, path)).collect()
}

fn entries(contents: &[u8]) -> object::Result<Vec<ArchiveMember<'_>>> {
    ArchiveFile::parse(contents)?.members().collect()
}

fn file_of(entry: &ArchiveMember<'_>, archive: &Path) -> PathBuf {
    places::folder_of(archive).join(&*String::from_utf8_lossy(entry.name()))
}

fn read<'a>(path: &Path, name: &str, contents: &'a [u8]) -> Result<Vec<Member<'a>>, Error> {
    let damaged = |cause| Error::Failed(format!("{name}: a damaged archive: {cause}"));
    let mut members = Vec::new();
    for entry in entries(contents).map_err(damaged)? {
        let contents = if entry.is_thin() {
            let (file, action) = (file_of(&entry, path), format!("read the member of the thin archive {name} at"));
            fs::read(&file).map_err(|cause| Error::file(&action, &file, &cause))?.into()
        } else {
            entry.data(contents).map_err(damaged)?.into()
        };
        members.push(Member { name: String::from_utf8_lossy(entry.name()).into_owned(), contents });
    }
    Ok(members)
}

fn write(names: Vec<Vec<u8>>, members: Vec<Vec<u8>>) -> io::Result<Vec<u8>> {
    if members.is_empty() {
        // The builder starts the archive with its first member.
        return Ok(MAGIC.to_vec());
    }
    let mut archive = ar::GnuBuilder::new(Vec::new(), names.clone());
    for (name, contents) in names.into_iter().zip(members) {
        let mut header = ar::Header::new(name, contents.len() as u64);
        header.set_mode(0o644);
        archive.append(&header, contents.as_slice())?;
    }
    archive.into_inner()
}
