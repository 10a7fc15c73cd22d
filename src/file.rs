//! Writes a file so that it appears whole or not at all, wherever the process is killed.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result};
use tempfile::Builder;

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// It fails if the file exists.
    New,
    /// The file must exist. It keeps its permissions and its owner, and a symbolic link to it stays one.
    Edit,
    /// It replaces any file of that name, and only its owner can read it.
    Private,
}

/// The bytes go to a temporary file in the same folder, which then takes the name in one step.
pub fn write(path: &Path, bytes: &[u8], mode: Mode) -> Result<()> {
    try_write(path, bytes, mode).with_context(|| format!("cannot write {}", path.display()))
}

fn try_write(path: &Path, bytes: &[u8], mode: Mode) -> io::Result<()> {
    let path = if mode == Mode::Edit { path.canonicalize()? } else { std::path::absolute(path)? };
    let folder = path.parent().ok_or(io::ErrorKind::IsADirectory)?;
    let mut draft = match mode {
        // An ordinary create gives the permissions that the user's umask asks for.
        Mode::New => Builder::new().make_in(folder, |name| fs::File::create_new(name))?,
        Mode::Edit | Mode::Private => Builder::new().tempfile_in(folder)?,
    };
    draft.write_all(bytes)?;
    if mode == Mode::Edit {
        copy_access(&fs::metadata(&path)?, draft.as_file())?;
    }
    draft.as_file().sync_all()?;
    if mode == Mode::New { draft.persist_noclobber(path) } else { draft.persist(path) }?;
    Ok(())
}

fn copy_access(original: &fs::Metadata, draft: &fs::File) -> io::Result<()> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Only root may give a file away. Anyone else becomes its owner, as with any editor that saves this way.
        let _ = fchown(draft, None, Some(original.gid()));
        let _ = fchown(draft, Some(original.uid()), None);
    }
    draft.set_permissions(original.permissions())
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    #[test]
    fn an_edit_keeps_the_link_and_the_permissions_and_never_touches_the_old_bytes() {
        let folder = tempfile::tempdir().unwrap();
        let (target, link) = (folder.path().join("target"), folder.path().join("link"));
        fs::write(&target, "47111").unwrap();
        fs::set_permissions(&target, fs::Permissions::from_mode(0o640)).unwrap();
        symlink(&target, &link).unwrap();
        let opened_before = fs::File::open(&target).unwrap();

        write(&link, b"4711", Mode::Edit).unwrap();
        assert_eq!(io::read_to_string(opened_before).unwrap(), "47111");
        assert_eq!(fs::read_to_string(&target).unwrap(), "4711");
        assert!(link.is_symlink());
        assert_eq!(fs::metadata(&target).unwrap().permissions().mode() & 0o777, 0o640);
    }

    #[test]
    fn a_new_file_replaces_none_and_a_failure_leaves_no_draft() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("file");
        write(&path, b"first", Mode::New).unwrap();
        assert!(write(&path, b"second", Mode::New).is_err());
        assert_eq!(fs::read_to_string(&path).unwrap(), "first");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
