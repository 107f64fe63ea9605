package agent

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// Conceal wipes secrets from this process's command line and environment as
// /proc shows them, and closes its memory to other processes of its account.
// It returns copies, because a flag's value is the very bytes that it wipes.
func Conceal(secrets ...string) ([]string, error) {
	for i, secret := range secrets {
		secrets[i] = strings.Clone(secret)
	}
	memory, err := os.OpenFile("/proc/self/mem", os.O_RDWR, 0)
	if err != nil {
		return secrets, err
	}
	defer memory.Close()
	start, end, err := shownRange()
	if err != nil {
		return secrets, err
	}
	shown := make([]byte, max(0, end-start))
	if _, err := memory.ReadAt(shown, start); err != nil {
		return secrets, err
	}
	for _, secret := range secrets {
		// Only a whole value: a short secret may be part of another argument.
		for _, before := range []string{"=", "\x00"} {
			shown = bytes.ReplaceAll(shown, []byte(before+secret+"\x00"), []byte(before+strings.Repeat("x", len(secret))+"\x00"))
		}
	}
	_, err = memory.WriteAt(shown, start)
	return secrets, errors.Join(err, unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0))
}

// shownRange returns the addresses of the command line and the environment, which procfs leaves out.
func shownRange() (start, end int64, err error) {
	const afterName, argStart = 3, 48 // fields, as proc(5) numbers them
	stat, err := os.ReadFile("/proc/self/stat")
	if err != nil {
		return 0, 0, err
	}
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	_, err = fmt.Sscan(strings.Join(fields[min(argStart-afterName, len(fields)):], " "), &start, new(int64), new(int64), &end)
	return start, end, err
}
