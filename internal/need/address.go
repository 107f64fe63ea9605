package need

import (
	"cmp"
	"fmt"
	"syscall"
	"testing"
)

// Address returns one on loopback at which a server may listen, again and again. Until the test ends, a socket
// that is bound and never listens keeps the kernel from giving its port to anyone else. last is the IP address's last byte.
func Address(tb testing.TB, last byte) string {
	tb.Helper()
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = syscall.Close(fd) })
	err = cmp.Or(syscall.SetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1), syscall.Bind(fd, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, last}}))
	name, unnamed := syscall.Getsockname(fd)
	bound, ok := name.(*syscall.SockaddrInet4)
	if err != nil || !ok {
		tb.Fatal(cmp.Or(err, unnamed))
	}
	return fmt.Sprintf("127.0.0.%d:%d", last, bound.Port)
}

// Addresses returns n of [Address].
func Addresses(tb testing.TB, n int) (addresses []string) {
	tb.Helper()
	for range n {
		addresses = append(addresses, Address(tb, 1))
	}
	return addresses
}
