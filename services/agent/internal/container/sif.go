package container

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"os"
)

// sifHeader begins a .sif file. Numbers are little-endian, and nothing is padded.
type sifHeader struct {
	_           [32]byte // a line that runs the file
	Magic       [10]byte
	_           [3 + 3 + 16 + 3*8]byte // version, architecture, id, two times, free descriptors
	Count, From int64
}

// sifDescriptor is one of Count, from From on.
type sifDescriptor struct {
	Type   int32
	Used   bool
	_      [3 * 4]byte // ids
	Offset int64
	_      [6*8 + 128]byte // sizes, times, owner, name
	// Filesystem and Role are for a partition.
	Filesystem, Role int32
	_                [384 - 8]byte
}

// filesystemIn returns where the SquashFS of an image file begins.
func filesystemIn(path string) (int64, error) {
	const partition, squashFS, primary, overlay, mostDescriptors = 0x4004, 1, 2, 4, 1 << 10
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	var magic [4]byte
	if _, err := file.ReadAt(magic[:], 0); err == nil && string(magic[:]) == "hsqs" {
		return 0, nil
	}
	var header sifHeader
	if binary.Read(file, binary.LittleEndian, &header) != nil || !bytes.HasPrefix(header.Magic[:], []byte("SIF_MAGIC")) {
		return 0, errors.New("it is neither a .sif file, a SquashFS nor a directory")
	}
	descriptors := make([]sifDescriptor, min(max(header.Count, 0), mostDescriptors))
	if _, err := file.Seek(header.From, io.SeekStart); err != nil || binary.Read(file, binary.LittleEndian, descriptors) != nil {
		return 0, errors.New("the .sif file is cut short")
	}
	var offset int64
	for _, d := range descriptors {
		switch {
		case !d.Used || d.Type != partition:
		case d.Role == overlay, d.Role == primary && d.Filesystem != squashFS:
			return 0, errors.New("the .sif file is encrypted, or has an overlay or no SquashFS; add requirements = HasApptainer")
		case d.Role == primary:
			offset = d.Offset
		}
	}
	if offset <= 0 {
		return 0, errors.New("the .sif file has no filesystem")
	}
	return offset, nil
}
