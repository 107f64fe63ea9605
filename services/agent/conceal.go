package agent

import (
	"bytes"
	"errors"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/roost-sched/roost/services/agent/internal/supervisor"
)

// Conceal wipes secrets from this process's command line and environment as
// /proc shows them, and closes its memory to other processes of its account.
// It returns copies, because a flag's value is the very bytes that it wipes.
func Conceal(secrets ...string) ([]string, error) {
	const argStart, envEnd = 48, 51
	for i, secret := range secrets {
		secrets[i] = strings.Clone(secret)
	}
	memory, err := os.OpenFile("/proc/self/mem", os.O_RDWR, 0)
	if err != nil {
		return secrets, err
	}
	defer memory.Close()
	stat := supervisor.ReadStat(os.Getpid())
	shown := make([]byte, max(0, stat(envEnd)-stat(argStart)))
	if _, err := memory.ReadAt(shown, stat(argStart)); err != nil {
		return secrets, err
	}
	for _, secret := range secrets {
		// Only a whole value: a short secret may be part of another argument.
		for _, before := range []string{"=", "\x00"} {
			shown = bytes.ReplaceAll(shown, []byte(before+secret+"\x00"), []byte(before+strings.Repeat("x", len(secret))+"\x00"))
		}
	}
	_, err = memory.WriteAt(shown, stat(argStart))
	return secrets, errors.Join(err, unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0))
}
