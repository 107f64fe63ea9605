package agent

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/transport"
	"github.com/roost-sched/roost/services/agent/internal/gpu"
	"github.com/roost-sched/roost/services/internal/hostapi"
)

const (
	// probePatience allows for a driver that has to wake many cards.
	probePatience = 30 * time.Second
	// probeHeadStart is how long the host waits for the probe before it joins without GPUs.
	probeHeadStart = 3 * time.Second
)

// gpus is what the probe last found.
type gpus struct {
	gpu.Inventory
	fault error
}

// findGPUs probes until it has an answer without a fault. It returns once there is
// any answer, or the head start is over. Later ones come on foundGPUs, until stop is called.
func (a *agent) findGPUs(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	a.foundGPUs = make(chan gpus)
	var probing sync.WaitGroup
	probing.Go(func() {
		probe := gpu.Probe{Root: os.DirFS("/"), Patience: probePatience}
		pauses := backoff.ExponentialBackOff{InitialInterval: time.Second, MaxInterval: 5 * time.Minute, Multiplier: 2}
		for {
			found, err := probe.Find(ctx)
			select {
			case a.foundGPUs <- gpus{found, err}:
			case <-ctx.Done():
			}
			if err == nil || transport.Sleep(ctx, pauses.NextBackOff()) != nil {
				return
			}
		}
	})
	select {
	case found := <-a.foundGPUs:
		a.takeGPUs(found)
	case <-time.After(probeHeadStart):
		a.takeGPUs(gpus{fault: errors.New("nvidia-smi has not answered yet")})
	case <-ctx.Done():
	}
	return func() {
		cancel()
		probing.Wait()
	}
}

// takeGPUs reports whether the host's ad must change. A faulty answer takes no device from a job.
func (a *agent) takeGPUs(found gpus) (changed bool) {
	before := a.platform[hostapi.GPUFaultAttribute]
	if changed = len(found.Offered) > len(a.detected.GPUs) || found.fault == nil; changed {
		a.gpus, a.detected.GPUs, a.detected.DescribeGPU = found.Inventory, found.Offered, found.Describe
	}
	if delete(a.platform, hostapi.GPUFaultAttribute); found.fault == nil {
		return changed
	}
	fault := events.Expression(classad.Quote(strings.ToValidUTF8(found.fault.Error(), "")))
	if a.platform[hostapi.GPUFaultAttribute] = fault; fault != before {
		a.Logger.Warn("cannot find the host's GPUs, and will keep trying", "error", found.fault)
	}
	return changed || fault != before
}

// gpusKey is that of the note with the inventory. Running jobs may hang the next agent's probe.
const gpusKey = "gpus"

func (a *agent) noteGPUs() {
	if a.processes != nil && len(a.gpus.Devices) > 0 {
		text, _ := json.Marshal(a.gpus) // Its numbers are finite.
		a.processes.Note(gpusKey, text, nil)
	}
}

// inheritGPUs goes by the earlier agent's inventory while the probe lacks some of it.
func (a *agent) inheritGPUs() {
	var earlier gpu.Inventory
	text, _ := a.processes.Legacy(gpusKey)
	if _, faulty := a.platform[hostapi.GPUFaultAttribute]; faulty && json.Unmarshal(text, &earlier) == nil && len(earlier.Offered) >= len(a.gpus.Offered) {
		a.gpus, a.detected.GPUs, a.detected.DescribeGPU = earlier, earlier.Offered, earlier.Describe
	}
	a.noteGPUs()
}
