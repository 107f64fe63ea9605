package machine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

const (
	probeProgram = "nvidia-smi"
	// driverDevices has an entry for each card that the kernel's driver knows.
	driverDevices = "/proc/driver/nvidia/gpus"
)

// GPUProbe finds the NVIDIA devices. One goroutine may use it.
type GPUProbe struct {
	// Patience is how long the driver's program may take.
	Patience time.Duration
	// pending is set until that program has ended. A driver that hangs can leave it past killing.
	pending chan probeAnswer
}

type probeAnswer struct {
	text []byte
	err  error
}

// Find lists the devices as CUDA_VISIBLE_DEVICES names them. Where the agent itself has
// that variable, it has those devices alone. With an error, the list may lack some or all.
func (p *GPUProbe) Find(ctx context.Context) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, p.Patience)
	defer cancel()
	if p.pending == nil || len(p.pending) > 0 {
		p.pending = make(chan probeAnswer, 1)
		go probe(ctx, p.pending)
	}
	select {
	case answer := <-p.pending:
		if p.pending = nil; ctx.Err() == nil {
			return answer.devices()
		}
	case <-ctx.Done():
	}
	return nil, fmt.Errorf("%s did not answer within %v", probeProgram, p.Patience)
}

func probe(ctx context.Context, answers chan<- probeAnswer) {
	// UUIDs, because CUDA and the driver may number the devices differently.
	command := exec.CommandContext(ctx, probeProgram, "--query-gpu=uuid", "--format=csv,noheader")
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	command.WaitDelay = time.Second
	text, err := command.CombinedOutput()
	answers <- probeAnswer{text, err}
}

func (a probeAnswer) devices() (ids []string, err error) {
	if errors.Is(a.err, exec.ErrNotFound) {
		if cards, _ := os.ReadDir(driverDevices); len(cards) > 0 {
			return nil, fmt.Errorf("the kernel has NVIDIA devices, but %s is not in the agent's PATH", probeProgram)
		}
		return nil, nil
	}
	var complaint string
	for line := range strings.Lines(string(a.text)) {
		if line = strings.TrimSpace(line); strings.HasPrefix(line, "GPU-") && !strings.Contains(line, " ") {
			ids = append(ids, line)
		} else {
			complaint = cmp.Or(complaint, line)
		}
	}
	if a.err != nil {
		complaint = cmp.Or(complaint, a.err.Error())
	}
	if complaint != "" {
		err = fmt.Errorf("%s: %.200s", probeProgram, complaint)
	}
	if visible, ok := os.LookupEnv("CUDA_VISIBLE_DEVICES"); ok && len(ids) > 0 {
		visible, _, _ = strings.Cut(visible, "-1,")
		ids = strings.Fields(strings.ReplaceAll(strings.TrimSuffix(visible, "-1"), ",", " "))
	}
	return ids, err
}
