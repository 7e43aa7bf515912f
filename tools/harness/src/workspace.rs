//! Where the sources, the build outputs, the tools and the cache are.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::system::{self, Run};

pub struct Workspace {
    pub root: PathBuf,
    pub target: PathBuf,
    /// Holds the installed tools and the cache. Several checkouts may share it.
    pub tools: PathBuf,
}

impl Workspace {
    /// The workspace around the current directory.
    pub fn find() -> Result<Self> {
        #[derive(Deserialize)]
        struct Metadata {
            workspace_root: PathBuf,
            target_directory: PathBuf,
        }
        let metadata = cargo().args(["metadata", "--no-deps", "--format-version=1"]).read()?;
        let Metadata { workspace_root: root, target_directory: target } = serde_json::from_str(&metadata)?;
        let tools = env::var_os("JULIAIR_TOOLS").map_or_else(|| Ok(target.join("tools")), path::absolute)?;
        Ok(Self { root, target, tools })
    }

    /// One of the Julia, IR and C++ files that the checks use.
    pub fn asset(&self, name: &str) -> PathBuf {
        self.root.join("tools/xtask").join(name)
    }

    /// An empty directory for a command's files, which stay for reading until its next run.
    pub fn scratch(&self, name: &str) -> Result<PathBuf> {
        system::fresh_dir(self.target.join("xtask").join(name))
    }

    /// The cached directory for `key`, which covers all that `fill` depends on.
    pub fn cached(&self, name: &str, key: impl Hash, fill: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
        let mut hasher = DefaultHasher::new();
        key.hash(&mut hasher);
        fill_once(self.tools.join("cache").join(format!("{name}-{:08x}", hasher.finish() as u32)), fill)
    }
}

/// Has `fill` make the directory `path` unless it exists. The directory appears whole or not at all.
pub fn fill_once(path: PathBuf, fill: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    if !path.exists() {
        let parent = path.parent().context("a cached directory needs a parent")?;
        fs::create_dir_all(parent).with_context(|| format!("cannot create {}", parent.display()))?;
        let partial = tempfile::Builder::new().prefix("partial-").tempdir_in(parent)?;
        fill(partial.path())?;
        // Another process may have got there first, and its copy is as good.
        fs::rename(partial.path(), &path).or_else(|error| if path.exists() { Ok(()) } else { Err(error) })?;
    }
    Ok(path)
}

/// A cargo command that behaves as if typed in a shell.
pub fn cargo() -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    // `cargo run` describes this package in these variables, and a build script that watches one would run again.
    for (name, _) in env::vars_os() {
        if name.to_str().is_some_and(|name| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_")) {
            command.env_remove(name);
        }
    }
    command
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_fill_leaves_nothing_and_a_finished_one_is_not_repeated() {
        let cache = tempfile::tempdir().unwrap();
        let entry = cache.path().join("entry");
        let write_then_fail = |dir: &Path| system::write(&dir.join("file"), "half").and(Err(anyhow::anyhow!("no")));
        assert!(fill_once(entry.clone(), write_then_fail).is_err());
        assert_eq!(fs::read_dir(cache.path()).unwrap().count(), 0);

        fill_once(entry.clone(), |dir| system::write(&dir.join("file"), "whole")).unwrap();
        fill_once(entry.clone(), write_then_fail).unwrap();
        assert_eq!(system::read(&entry.join("file")).unwrap(), "whole");
    }
}
