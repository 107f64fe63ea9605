//go:build !386 && !arm

package supervisor

import "golang.org/x/sys/unix"

const setgroups, setgid, setuid = unix.SYS_SETGROUPS, unix.SYS_SETGID, unix.SYS_SETUID
