package adnames

import (
	"strings"
	"testing"

	"github.com/roost-sched/roost/api/classad"
)

func TestWarnsOfWhatIsNeverSet(t *testing.T) {
	for _, c := range []struct {
		text string
		use  Use
		want string
	}{
		{"MemoryUsage > 40 && MyOwn", Policy, ""},
		{"TARGET.kflops > 1 || KFlops > Mips", Matching, "reads KFlops, Mips, which Roost does not set"},
		{"BlockReads > 0", Policy, "reads BlockReads, which"},
		{`Name == "Mips" && [Mips = 1; x = Mips].x`, Policy, ""},
		{"HasDocker", Matching, ""},
		{"Machine =!= MachineAttrMachine0", Matching, "reads a MachineAttr attribute"},
		{"LoadAvg < 1", Policy, ""},
		{"-LoadAvg", Matching, "reads LoadAvg, which matching knows only"},
	} {
		expr, err := classad.Parse(c.text)
		if err != nil {
			t.Fatal(err)
		}
		got := Warning(expr, c.use, func(name classad.Name) bool { return name == "hasdocker" })
		if !strings.HasPrefix(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", c.text, got, c.want)
		}
	}
}
