package submission

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"path"

	"skillforest/internal/textfile"
)

func walkTar(r io.ReaderAt, size int64, gzipped bool) walk {
	return func(visit func(entry) error) error {
		stream := &io.LimitedReader{R: io.NewSectionReader(r, 0, size), N: maxArchiveBytes + 1}
		if gzipped {
			unzipped, err := gzip.NewReader(stream.R)
			if err != nil {
				return damaged(err)
			}
			stream.R = unzipped
		}
		err := visitTar(stream, visit)
		if stream.N == 0 {
			return fmt.Errorf("expands beyond the limit of %s; leave out what is not needed", textfile.Size(maxArchiveBytes))
		}
		return err
	}
}

func visitTar(stream io.Reader, visit func(entry) error) error {
	r := tar.NewReader(stream)
	read := func(data []byte) error {
		if _, err := io.ReadFull(r, data); err != nil {
			return damaged(err)
		}
		return nil
	}
	for {
		h, err := r.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil && !errors.Is(err, tar.ErrInsecurePath) { // the listing words that better
			return damaged(err)
		}
		e := entry{name: h.Name, kind: specialEntry}
		switch h.Typeflag {
		case tar.TypeXGlobalHeader: // git archive's note of the commit
			e.name = "."
		case tar.TypeReg, tar.TypeGNUSparse:
			e.kind, e.size, e.read = fileEntry, h.Size, read
		case tar.TypeDir:
			e.kind = folderEntry
		case tar.TypeSymlink:
			e.kind, e.target = linkEntry, linkTarget(path.Dir(h.Name), h.Linkname)
		case tar.TypeLink:
			e.kind, e.target = linkEntry, linkTarget(".", h.Linkname)
		}
		if err := visit(e); err != nil {
			return err
		}
	}
	// gzip checks its sum only at the end. Some tars pad what follows with zeros.
	if _, err := io.Copy(io.Discard, stream); err != nil && !errors.Is(err, gzip.ErrHeader) {
		return damaged(err)
	}
	return nil
}
