package feature

import (
	"testing"

	"github.com/roost-sched/roost/api/classad"
	"github.com/roost-sched/roost/events"
)

func adOf(t *testing.T, attributes map[string]events.Expression) *classad.Ad {
	t.Helper()
	ad := new(classad.Ad)
	for name, text := range attributes {
		expr, err := classad.Parse(string(text))
		if err != nil {
			t.Fatal(err)
		}
		ad.Set(name, expr)
	}
	return ad
}

func TestEachFeatureIsOfferedByItsOwnAttribute(t *testing.T) {
	for one, f := range Every.All() {
		attributes := Every.Attributes()
		attributes[Containers], attributes[SIFImages], attributes[Apptainer] = "true", "true", "true"
		attributes[f.Attribute] = "false"
		if got := Offered(adOf(t, attributes)); got != Every&^one {
			t.Errorf("with %s false, a host offers %b of %b", f.Attribute, got, Every)
		}
	}
}

func TestPlainJobRunsOnAnyAgent(t *testing.T) {
	plain := &events.JobSpec{Executable: "/bin/true", ShouldTransferFiles: events.TransferIfNeeded}
	if needed := Needed(plain); needed != 0 {
		t.Errorf("it needs %v", needed.Attributes())
	}
	gang := Needed(plain, &events.JobSpec{ShouldTransferFiles: events.TransferAlways})
	if Offered(adOf(t, nil)).Covers(gang) || !Offered(adOf(t, map[string]events.Expression{"hasfiletransfer": "true"})).Covers(gang) {
		t.Errorf("a gang with one part that travels needs %v", gang.Attributes())
	}
}
