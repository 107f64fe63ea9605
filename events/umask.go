package events

import (
	"io/fs"
	"strconv"
)

// Umask is the permission bits that new files do not get, in octal. It may be empty.
type Umask string

// Bits reports false for one that is empty or malformed.
func (u Umask) Bits() (fs.FileMode, bool) {
	bits, err := strconv.ParseUint(string(u), 8, 9)
	return fs.FileMode(bits), err == nil
}

// FileMode is that of a new file that is no program.
func (u Umask) FileMode() fs.FileMode {
	if bits, ok := u.Bits(); ok {
		return 0o666 &^ bits
	}
	return 0o644
}
