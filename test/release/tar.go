package main

import (
	"archive/tar"
	"io"
	"time"
)

// An entry has no owner and no real time, so the same binaries always give the same digests.
type entry struct {
	header  tar.Header
	content []byte
}

var epoch = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)

func file(name string, mode int64, content []byte) entry {
	return entry{tar.Header{Typeflag: tar.TypeReg, Name: name, Mode: mode, Size: int64(len(content))}, content}
}

func folders(mode int64, names ...string) (entries []entry) {
	for _, name := range names {
		entries = append(entries, entry{header: tar.Header{Typeflag: tar.TypeDir, Name: name, Mode: mode}})
	}
	return entries
}

func symlink(name, target string) entry {
	return entry{header: tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: target, Mode: 0o777}}
}

func writeTar(to io.Writer, entries []entry) error {
	archive := tar.NewWriter(to)
	for _, e := range entries {
		e.header.ModTime = epoch
		if err := archive.WriteHeader(&e.header); err != nil {
			return err
		}
		if _, err := archive.Write(e.content); err != nil {
			return err
		}
	}
	return archive.Close()
}
