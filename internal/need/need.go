// Package need lets a test declare what it needs of the machine. Where that is
// missing the test is skipped with the reason, except in CI, where it fails.
package need

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Missing skips the test for want of something, or fails it in CI.
func Missing(tb testing.TB, what string) {
	tb.Helper()
	if os.Getenv("CI") != "" {
		tb.Fatalf("CI must have %s", what)
	}
	tb.Skipf("needs %s", what)
}

// Program returns the path of a program on PATH.
func Program(tb testing.TB, name string) string {
	tb.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(tb, name+" on PATH")
	}
	return path
}

// Root requires that the test runs as root.
func Root(tb testing.TB) {
	tb.Helper()
	if os.Geteuid() != 0 {
		Missing(tb, "root")
	}
}

// Shared returns the path of a file in the shared directory beside the checkout.
// The directory is not in the repository, so a CI that lacks it can say so.
func Shared(tb testing.TB, name string) string {
	tb.Helper()
	path := filepath.Join(Checkout(), "..", "shared", name)
	if _, err := os.Stat(path); err != nil {
		if os.Getenv("ROOST_TEST_WITHOUT_SHARED") != "" {
			tb.Skipf("needs ../shared/%s", name)
		}
		Missing(tb, "../shared/"+name)
	}
	return path
}

// start is the test's package directory, read before any test changes directory.
var start, _ = os.Getwd()

// Checkout returns the root of the source tree.
func Checkout() string {
	for dir := start; ; dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil || dir == filepath.Dir(dir) {
			return dir
		}
	}
}
