// Package atomicfile replaces a file so that a crash, a power cut or a full disk leaves either the old one or the new.
// Start reading at Replace.
package atomicfile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
)

// Replace writes and syncs path+".tmp", renames it to path, and syncs the directory. That name is always the same, so
// crashes leave at most one such file, and the caller must hold the path's Lock.
func Replace(path string, contents io.WriterTo) error {
	temporary := path + ".tmp"
	err := write(temporary, contents, path)
	if err == nil {
		err = os.Rename(temporary, path)
	}
	if err != nil {
		_ = os.Remove(temporary) // or else the next call does
		return err
	}
	return syncDirectory(filepath.Dir(path))
}

// write gives the file the permissions of the one that it will replace, and otherwise keeps it to its owner.
func write(path string, contents io.WriterTo, replaces string) (err error) {
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	if old, err := os.Stat(replaces); err == nil {
		_ = f.Chmod(old.Mode().Perm()) // some file systems have no permissions
	}
	if _, err := contents.WriteTo(f); err != nil {
		return err
	}
	return f.Sync()
}

func syncDirectory(path string) error {
	if runtime.GOOS == "windows" {
		return nil // it cannot sync one
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// Lock keeps other callers, in any process, from a path until it is closed or this process ends. It leaves path+".lock"
// behind, since removing that would let two callers lock different files.
func Lock(path string) (io.Closer, error) {
	f, err := os.OpenFile(path+".lock", os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := lock(f); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// ErrLocked is what Lock returns if another caller has the path.
var ErrLocked = errors.New("another server is using it")
