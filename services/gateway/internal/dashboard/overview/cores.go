package overview

import (
	"cmp"
	"slices"
)

// cores gives each run its place in a host's track, so that no two overlap. It
// holds the stretches that are taken, in order. They are not the hardware's cores.
type cores []stretch

type stretch struct{ first, count int }

// take returns one stretch if a gap is wide enough, and else the lowest gaps.
func (c *cores) take(count, total int) (taken []stretch) {
	gaps := c.gaps(total, count)
	if at := slices.IndexFunc(gaps, func(gap stretch) bool { return gap.count >= count }); at >= 0 {
		gaps = gaps[at:]
	}
	for i := 0; count > 0; i++ {
		part := stretch{gaps[i].first, min(gaps[i].count, count)}
		*c = slices.Insert(*c, c.find(part.first), part)
		taken, count = append(taken, part), count-part.count
	}
	return taken
}

// gaps returns what is free of total cores, and of as many more as it takes to find wanted.
func (c *cores) gaps(total, wanted int) (gaps []stretch) {
	next := 0
	for _, s := range *c {
		if s.first > next {
			gaps, wanted = append(gaps, stretch{next, s.first - next}), wanted-(s.first-next)
		}
		next = s.first + s.count
	}
	return append(gaps, stretch{next, max(total-next, wanted)})
}

func (c *cores) free(first int) {
	at := c.find(first)
	*c = slices.Delete(*c, at, at+1)
}

func (c *cores) find(first int) int {
	at, _ := slices.BinarySearchFunc(*c, first, func(s stretch, first int) int { return cmp.Compare(s.first, first) })
	return at
}
