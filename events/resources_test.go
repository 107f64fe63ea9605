package events

import (
	"encoding/json"
	"maps"
	"math/rand/v2"
	"testing"
)

var someResources = []ResourceName{ResourceCPUs, ResourceMemory, ResourceDisk, ResourceGPUs, "fpgas", "fpga", "tapes"}

func randomResources(random *rand.Rand) (r Resources) {
	for _, i := range random.Perm(len(someResources)) {
		r = r.With(someResources[i], random.Int64N(3)*random.Int64N(3))
	}
	return r
}

func TestResourcesWorkAmountByAmount(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		a, b := randomResources(random), randomResources(random).Min(randomResources(random))
		covers, fits := true, int64(a.CPUs)
		for _, name := range someResources {
			x, y := a.Amount(name), b.Amount(name)
			got := [...]int64{a.Plus(b).Amount(name), a.Minus(b).Amount(name), a.Times(3).Amount(name), a.Min(b).Amount(name), a.Max(b).Amount(name)}
			if want := [...]int64{x + y, x - y, 3 * x, min(x, y), max(x, y)}; got != want {
				t.Fatalf("%s of %d and %d: got %v, want %v", name, x, y, got, want)
			}
			if covers = covers && x >= y; y > 0 {
				fits = min(fits, x/y)
			}
		}
		next, skip := a.NextRoom(&b)
		switch {
		case a.Covers(b) != covers, a.Fits(b) != int(fits), a.Plus(b).Minus(b) != a, a.Minus(a) != Resources{}:
		case covers && (a.CompareRoom(&b) < 0 || skip), skip && next.CompareRoom(&a) <= 0:
		default:
			continue
		}
		t.Fatalf("wrong for %v and %v", maps.Collect(a.All()), maps.Collect(b.All()))
	}
}

func TestResourceArithmeticDoesNotAllocate(t *testing.T) {
	one := Resources{CPUs: 1}.With("fpgas", 1)
	total := one.Times(2).With("tapes", 4)
	left := total.Minus(one)
	if n := testing.AllocsPerRun(100, func() {
		if total.Minus(one) != left || left.Plus(one) != total || total.Fits(one) != 2 {
			t.Fatal("wrong result")
		}
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestResourcesJSON(t *testing.T) {
	for text, want := range map[string]Resources{
		`{"cpus":1,"memory_mb":2}`: {CPUs: 1, Memory: 2},
		`{"cpus":1,"memory_mb":0,"gpus":2,"resources":{"fpgas":3,"tapes":1}}`: Resources{CPUs: 1, GPUs: 2}.With("tapes", 1).With("fpgas", 3),
	} {
		var got Resources
		if err := json.Unmarshal([]byte(text), &got); err != nil || got != want {
			t.Errorf("%s was read as %v, %v", text, got, err)
		}
		if written, _ := json.Marshal(want); string(written) != text {
			t.Errorf("wrote %s, want %s", written, text)
		}
	}
}
