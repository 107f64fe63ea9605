package condor

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// machine is a line of condor_status -compact: the chosen slots of one host.
type machine struct {
	name          string
	whole, pieces []*ad
}

func (a *ad) isPiece() bool { return a.value("DynamicSlot").IsTrue() }

// hostName is not the attribute Machine, which the agents of one machine share.
func (a *ad) hostName() string {
	_, host, _ := strings.Cut(a.cell("Name"), "@")
	return cmp.Or(host, a.cell("Machine"))
}

// wholeName is that of the slot of which this one is a piece.
func (a *ad) wholeName() string {
	slot, _, _ := strings.Cut(a.cell("Name"), "@")
	slot, _, _ = strings.Cut(slot, "_")
	return slot + "@" + a.hostName()
}

// machinesOf groups some slots by host, in their order, and gives each its pieces from among all.
func machinesOf(chosen, all []*ad) (machines []*machine) {
	byHost, bySlot := map[string]*machine{}, map[string]*machine{}
	for _, a := range chosen {
		name := a.hostName()
		if byHost[name] == nil {
			byHost[name] = &machine{name: name}
			machines = append(machines, byHost[name])
		}
		byHost[name].whole, bySlot[a.wholeName()] = append(byHost[name].whole, a), byHost[name]
	}
	for _, a := range all {
		if m := bySlot[a.wholeName()]; m != nil && a.isPiece() {
			m.pieces = append(m.pieces, a)
		}
	}
	return machines
}

func (m *machine) slots() []*ad { return slices.Concat(m.whole, m.pieces) }

func (m *machine) total(resource string) (sum int) {
	for _, a := range m.slots() {
		sum += a.integer(resource)
	}
	return sum
}

func (m *machine) free(resource string) (sum int) {
	for _, a := range m.whole {
		if a.value("PartitionableSlot").IsTrue() || a.text("State") == "Unclaimed" {
			sum += a.integer(resource)
		}
	}
	return sum
}

func (m *machine) partitioned() bool {
	return slices.ContainsFunc(m.whole, func(a *ad) bool { return a.value("PartitionableSlot").IsTrue() })
}

// stateCode is a slot's state and activity in two letters, such as Cb.
func (a *ad) stateCode() string {
	state := a.cell("State")
	if state == "Unhealthy" {
		state = "X" // U is Unclaimed.
	}
	return fmt.Sprintf("%.1s%.1s", cmp.Or(state, "?"), strings.ToLower(cmp.Or(a.cell("Activity"), "?")))
}

// stateCode is that of all its slots, or two stars where they differ.
func (m *machine) stateCode() string {
	var codes []string
	for _, a := range m.slots() {
		if a.text("State") != "Exhausted" || len(m.pieces) == 0 {
			codes = append(codes, a.stateCode())
		}
	}
	if len(slices.Compact(codes)) != 1 {
		return "**"
	}
	return codes[0]
}

func (a *ad) shortPlatform() string {
	arch := strings.NewReplacer("X86_64", "x64", "aarch64", "arm64").Replace(a.cell("Arch"))
	if name := a.cell("OpSysShortName"); name != "" {
		return arch + "/" + name + strconv.Itoa(a.integer("OpSysMajorVer"))
	}
	return arch + "/" + a.cell("OpSys")
}

// machineLines prints a table whose lines start with the host and its platform.
func (s *status) machineLines(machines []*machine, least int, heading string, rest func(*machine) string) {
	names := widest(machines, least, func(m *machine) string { return m.name })
	platforms := widest(machines, 12, func(m *machine) string { return m.whole[0].shortPlatform() })
	s.sayf("%-*s %-*s %s", names, "Machine", platforms, "Platform", heading)
	s.sayf("")
	for _, m := range machines {
		s.sayf("%-*s %-*s %s", names, m.name, platforms, m.whole[0].shortPlatform(), rest(m))
	}
}

func (s *status) printMachines(machines []*machine) {
	s.machineLines(machines, 12, "Slots Cpus Gpus  TotalGb FreCpu  FreeGb  CpuLoad ST Jobs/Min MaxSlotGb", func(m *machine) string {
		pieces, load, largest := "_", "_", "*"
		if m.partitioned() {
			pieces = strconv.Itoa(len(m.pieces))
		}
		if total, ok := m.whole[0].value("TotalLoadAvg").Number(); ok {
			load = fmt.Sprintf("%.2f", total/max(m.whole[0].real("TotalCpus"), 1))
		}
		if len(m.pieces) > 0 {
			piece := slices.MaxFunc(m.pieces, func(a, b *ad) int { return a.integer("Memory") - b.integer("Memory") })
			largest = fmt.Sprintf("%.2f", piece.real("Memory")/1024)
		}
		return fmt.Sprintf("%4s %5d %4d %8.2f %6d %8.2f %7s %s %8s %9s", pieces, m.total("Cpus"), m.total("GPUs"),
			float64(m.total("Memory"))/1024, m.free("Cpus"), float64(m.free("Memory"))/1024, load, m.stateCode(), "_", largest)
	})
}

func (s *status) printMachineUsers(machines []*machine) {
	s.machineLines(machines, 7, "Slots Users", func(m *machine) string {
		var users []string
		for _, a := range m.slots() {
			if user := a.cell("RemoteUser"); user != "" {
				users = append(users, user)
			}
		}
		return fmt.Sprintf("%4d  %s", len(users), distinct(users))
	})
}

func distinct(texts []string) string {
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(texts))), ",")
}
