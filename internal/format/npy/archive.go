package npy

import (
	"archive/zip"
	"errors"
	"io"
	"strings"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/base/memory"
	"github.com/weft/weft/internal/format"
)

const extension = ".npy"

// ReadArchive reads a .npz file.
func ReadArchive(r *io.SectionReader, req format.Request) ([]format.Tensor, error) {
	archive, err := zip.NewReader(r, r.Size())
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // Names never become paths here.
		return nil, fault.New(fault.Format, "the file is truncated, or is not a .npz archive: %w", err)
	}
	var names []string
	var members []*zip.File
	packed, room := uint64(r.Size()), uint64(memory.Available())
	for _, f := range archive.File {
		if f.Mode().IsDir() || strings.HasPrefix(f.Name, "__MACOSX/") {
			continue
		}
		name := strings.TrimSuffix(f.Name, extension)
		names, members = append(names, name), append(members, f)
		if req.Key != "" && req.Key != name {
			continue
		}
		expansion := uint64(format.MaxInflation)
		if f.Method == zip.Store {
			expansion = 1
		}
		// Members that overlap take more bytes between them than the file has.
		if f.CompressedSize64 > packed || f.UncompressedSize64 > f.CompressedSize64*expansion {
			return nil, fault.New(fault.Format, "member %s claims %d bytes, which the archive cannot hold",
				format.Quote(f.Name), f.UncompressedSize64)
		}
		if f.UncompressedSize64 > room {
			return nil, fault.New(fault.Limit, "the archive unpacks to more than the memory limit of %s",
				memory.Format(memory.Available()))
		}
		packed, room = packed-f.CompressedSize64, room-f.UncompressedSize64
	}
	return req.Collect(names, func(i int) (array.Array, error) { return readMember(members[i]) })
}

func readMember(f *zip.File) (array.Array, error) {
	member, err := f.Open()
	if err != nil {
		return array.Array{}, damaged(err)
	}
	defer member.Close()
	r := unpacker{member}
	a, err := readArray(r, int64(f.UncompressedSize64))
	if err == nil {
		_, err = io.Copy(io.Discard, r) // The checksum is tested at the end.
	}
	return a, err
}

// unpacker reports a failure to unpack as a fault of the file.
type unpacker struct{ io.Reader }

func (u unpacker) Read(p []byte) (int, error) {
	n, err := u.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = damaged(err)
	}
	return n, err
}

func damaged(err error) error { return fault.New(fault.Format, "the archive is damaged: %w", err) }

// WriteArchive writes a .npz file without compression, as numpy.savez does.
func WriteArchive(w io.Writer, tensors []format.Tensor) error {
	archive := zip.NewWriter(w)
	for _, t := range format.Named(tensors) {
		member, err := archive.CreateHeader(&zip.FileHeader{Name: t.Name + extension, Method: zip.Store})
		if err == nil {
			err = writeArray(member, t.Array)
		}
		if err != nil {
			return format.In(t.Name, err)
		}
	}
	return archive.Close()
}
