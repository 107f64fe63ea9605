//go:build 386 || arm

package supervisor

import "golang.org/x/sys/unix"

// The plain calls take ids of 16 bits here.
const setgroups, setgid, setuid = unix.SYS_SETGROUPS32, unix.SYS_SETGID32, unix.SYS_SETUID32
