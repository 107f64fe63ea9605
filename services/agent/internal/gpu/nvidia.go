package gpu

import (
	"cmp"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/internal/lazy"
)

const (
	smi = "nvidia-smi"
	// nvidiaMajor is that of /dev/nvidia0 and so on.
	nvidiaMajor = 195
)

func runSMI(ctx context.Context, args ...string) (string, error) {
	command := exec.CommandContext(ctx, smi, args...)
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	command.WaitDelay = time.Second
	text, err := command.CombinedOutput()
	return string(text), err
}

// findNVIDIA offers each card, or in its place its MIG instances. Where the agent
// itself has CUDA_VISIBLE_DEVICES, it offers those devices alone.
func findNVIDIA(ctx context.Context, root fs.FS) (found answer) {
	cards, err := queryCards(ctx)
	if errors.Is(err, exec.ErrNotFound) {
		if known, _ := fs.ReadDir(root, "proc/driver/nvidia/gpus"); len(known) > 0 {
			found.err = fmt.Errorf("the kernel has NVIDIA devices, but %s is not in the agent's PATH", smi)
		}
		return found
	}
	if found.err = err; len(cards) == 0 {
		return found
	}
	details, err := askDetails(ctx)
	found.err = cmp.Or(found.err, err)
	for _, card := range cards {
		instances, divided := details.complete(&card, root)
		if found.Devices = append(append(found.Devices, card), instances...); !divided {
			found.Offered = append(found.Offered, card.ID)
		}
		for _, instance := range instances {
			found.Offered = append(found.Offered, instance.ID)
		}
	}
	if text, set := os.LookupEnv("CUDA_VISIBLE_DEVICES"); set {
		found.Offered = visible(text)
	}
	return found
}

func queryCards(ctx context.Context) (cards []Device, err error) {
	const fields, format = "--query-gpu=uuid,name,memory.total,pci.bus_id", "--format=csv,noheader,nounits"
	text, err := runSMI(ctx, fields+",compute_cap", format)
	if err != nil && strings.Contains(text, "compute_cap") {
		// Drivers before 510 do not know that field.
		text, err = runSMI(ctx, fields, format)
	}
	if errors.Is(err, exec.ErrNotFound) {
		return nil, err
	}
	var complaint string
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		var values [5]string
		copy(values[:], strings.Split(line, ", "))
		if !strings.HasPrefix(line, "GPU-") || strings.Contains(values[0], " ") {
			complaint = cmp.Or(complaint, line)
			continue
		}
		var major, minor int
		_, _ = fmt.Sscanf(values[4], "%d.%d", &major, &minor) // 0 for [N/A]
		cards = append(cards, Device{Index: len(cards), GPU: events.GPU{
			ID: values[0], UUID: values[0], Vendor: events.NVIDIA, Name: values[1], Memory: megabytes(values[2]),
			// CUDA has four digits for the domain.
			Bus: values[3][max(len(values[3])-len("0000:00:00.0"), 0):], Capability: float64(10*major+minor) / 10,
		}})
	}
	if err != nil {
		complaint = cmp.Or(complaint, err.Error())
	}
	if complaint != "" {
		return cards, fmt.Errorf("%s: %.200s", smi, complaint)
	}
	return cards, nil
}

// megabytes reads "40960" or "40960 MiB", and gives 0 for "N/A".
func megabytes(text string) events.Megabytes {
	n, _ := strconv.ParseInt(strings.TrimSuffix(text, " MiB"), 10, 64)
	return events.Megabytes(n)
}

// details is what the query of fields cannot tell.
type details struct {
	CUDA  string        `xml:"cuda_version"`
	Cards []cardDetails `xml:"gpu"`
	// listing has the MIG instances' UUIDs and profiles, each under its card.
	listing string
}

type cardDetails struct {
	UUID      string `xml:"uuid"`
	Minor     string `xml:"minor_number"`
	MIG       string `xml:"mig_mode>current_mig"`
	ECC       string `xml:"ecc_mode>current_ecc"`
	Instances []struct {
		Index   string `xml:"index"`
		GPU     string `xml:"gpu_instance_id"`
		Compute string `xml:"compute_instance_id"`
		Memory  string `xml:"fb_memory_usage>total"`
	} `xml:"mig_devices>mig_device"`
}

func askDetails(ctx context.Context) (d details, err error) {
	// Without persistence mode, each run wakes every card.
	var both sync.WaitGroup
	var listErr error
	both.Go(func() { d.listing, listErr = runSMI(ctx, "-L") })
	report, err := runSMI(ctx, "-q", "-x")
	both.Wait()
	_ = xml.Unmarshal([]byte(report), &d) // What it lacks stays unknown.
	if err = cmp.Or(err, listErr); err != nil {
		return d, fmt.Errorf("%s cannot describe the cards: %w", smi, err)
	}
	return d, nil
}

var migLine = lazy.Regexp(`MIG (\S+) +Device +(\d+): \(UUID: (MIG-[^)]+)\)`)

// complete adds to a card's properties. It returns its MIG instances, and whether it can be used only through such.
func (d *details) complete(card *Device, root fs.FS) (instances []Device, divided bool) {
	var major, minor int
	if n, _ := fmt.Sscanf(d.CUDA, "%d.%d", &major, &minor); n == 2 {
		card.CUDA = 1000*major + 10*minor
	}
	var own cardDetails
	if at := slices.IndexFunc(d.Cards, func(c cardDetails) bool { return c.UUID == card.UUID }); at >= 0 {
		own = d.Cards[at]
	}
	if own.ECC == "Enabled" || own.ECC == "Disabled" {
		card.ECC = new(own.ECC == "Enabled")
	}
	if minor, err := strconv.ParseUint(own.Minor, 10, 8); err == nil {
		card.Nodes = []uint64{unix.Mkdev(nvidiaMajor, uint32(minor))}
	}
	_, lines, _ := strings.Cut(d.listing, "(UUID: "+card.UUID+")")
	lines, _, _ = strings.Cut(lines, "\nGPU ")
	for _, match := range migLine().FindAllStringSubmatch(lines, -1) {
		instance := Device{GPU: card.GPU, Index: -1}
		instance.ID, instance.UUID, instance.MIGProfile, instance.Memory = match[3], match[3], match[1], 0
		instance.Name += " MIG " + match[1]
		for _, about := range own.Instances {
			if about.Index == match[2] {
				gpu := fmt.Sprintf("gpu%s/gi%s/", own.Minor, about.GPU)
				instance.Memory = megabytes(about.Memory)
				if access := capabilities(root, gpu+"access", gpu+"ci"+about.Compute+"/access"); access != nil {
					instance.Nodes = slices.Concat(card.Nodes, access)
				}
			}
		}
		instances = append(instances, instance)
	}
	return instances, own.MIG == "Enabled" || len(instances) > 0
}

// capabilities returns the files in /dev/nvidia-caps that grant some rights, or nil unless it finds all.
func capabilities(root fs.FS, names ...string) (nodes []uint64) {
	var major uint64
	for line := range strings.Lines(read(root, "proc/devices")) {
		if number, ok := strings.CutSuffix(strings.TrimSpace(line), " nvidia-caps"); ok {
			major, _ = strconv.ParseUint(number, 10, 32)
		}
	}
	minors := numbers(read(root, "proc/driver/nvidia-caps/mig-minors"))
	for _, name := range names {
		if major == 0 || minors[name] == 0 {
			return nil
		}
		nodes = append(nodes, unix.Mkdev(uint32(major), uint32(minors[name])))
	}
	return nodes
}

// read gives "" for a file that cannot be read.
func read(root fs.FS, path string) string {
	text, _ := fs.ReadFile(root, path)
	return string(text)
}

// numbers reads lines of a name and a number.
func numbers(text string) map[string]uint64 {
	all := map[string]uint64{}
	for line := range strings.Lines(text) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		all[name], _ = strconv.ParseUint(value, 10, 64)
	}
	return all
}
