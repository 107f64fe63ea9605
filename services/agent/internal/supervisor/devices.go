package supervisor

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// instruction is the kernel's struct bpf_insn.
type instruction struct {
	code, registers uint8
	offset          int16
	value           int32
}

func registers(to, from uint8) uint8 {
	if binary.NativeEndian.Uint16([]byte{1, 0}) == 1 {
		return to | from<<4
	}
	return to<<4 | from
}

// deviceFilter refuses some character devices, and allows all others. It is given
// three words: the device's type in the low half of the first, its major number and its minor.
func deviceFilter(hidden []uint64) []instruction {
	const (
		result, request, kind, major, minor = 0, 1, 2, 3, 4

		load, and = unix.BPF_LDX | unix.BPF_MEM | unix.BPF_W, unix.BPF_ALU | unix.BPF_AND
		set       = unix.BPF_ALU64 | unix.BPF_MOV
		unless    = unix.BPF_JMP | unix.BPF_JNE
		exit      = unix.BPF_JMP | unix.BPF_EXIT
	)
	program := []instruction{
		{load, registers(kind, request), 0, 0}, {and, registers(kind, 0), 0, 0xffff},
		{load, registers(major, request), 4, 0}, {load, registers(minor, request), 8, 0},
	}
	for _, device := range hidden {
		program = append(program,
			instruction{unless, registers(kind, 0), 4, unix.BPF_DEVCG_DEV_CHAR},
			instruction{unless, registers(major, 0), 3, int32(unix.Major(device))},
			instruction{unless, registers(minor, 0), 2, int32(unix.Minor(device))},
			instruction{set, registers(result, 0), 0, 0}, instruction{code: exit})
	}
	return append(program, instruction{set, registers(result, 0), 0, 1}, instruction{code: exit})
}

// hideDevices keeps a cgroup and those beneath it from opening some devices, for as long as it exists.
func hideDevices(cgroupFD int, hidden []uint64) error {
	program, licence := deviceFilter(hidden), new(byte)
	var pinned runtime.Pinner
	defer pinned.Unpin()
	pinned.Pin(&program[0])
	pinned.Pin(licence)
	load := struct {
		kind, length     uint32
		program, licence uint64
	}{unix.BPF_PROG_TYPE_CGROUP_DEVICE, uint32(len(program)), uint64(address(&program[0])), uint64(address(licence))}
	fd, _, errno := unix.Syscall(unix.SYS_BPF, unix.BPF_PROG_LOAD, uintptr(unsafe.Pointer(&load)), unsafe.Sizeof(load))
	if errno != 0 {
		return errno
	}
	defer closeAll([]int{int(fd)})
	attach := [4]uint32{uint32(cgroupFD), uint32(fd), unix.BPF_CGROUP_DEVICE, unix.BPF_F_ALLOW_MULTI}
	if _, _, errno = unix.Syscall(unix.SYS_BPF, unix.BPF_PROG_ATTACH, uintptr(unsafe.Pointer(&attach)), unsafe.Sizeof(attach)); errno != 0 {
		return errno
	}
	return nil
}

// HidesDevices reports whether a launch may have [Confinement.Hidden]. That takes cgroup v2, and root.
func (c *Client) HidesDevices() bool {
	if c.settings.Cgroups.Dir == "" || !c.settings.Confines {
		return false
	}
	dir := filepath.Join(c.settings.Cgroups.Dir, "trial")
	_ = os.Mkdir(dir, 0o755) // or else it cannot be opened
	defer removeCgroup(dir)
	trial, err := os.Open(dir)
	if err != nil {
		return false
	}
	defer trial.Close()
	return hideDevices(int(trial.Fd()), nil) == nil
}
