package need

import (
	"cmp"
	"os"
	"path/filepath"
	"testing"
)

// Debian returns the tree and the disk of the Debian system that .ci/root makes.
func Debian(tb testing.TB) (tree, disk string) {
	tb.Helper()
	system := cmp.Or(os.Getenv("ROOST_TEST_DEBIAN"), "/var/tmp/roost-debian13")
	tree, disk = filepath.Join(system, "tree"), filepath.Join(system, "disk")
	if _, err := os.Stat(disk); err != nil {
		Missing(tb, "the Debian system that .ci/root makes")
	}
	return tree, disk
}
