package events

import (
	"encoding/binary"
	"encoding/json"
	"iter"
	"maps"
	"slices"
	"unique"
)

// Counts is an amount for each of some resources, in one word that can be
// compared with ==. Its JSON is an object. The zero value has none of any.
type Counts struct {
	// entries has each amount that is not zero, in order of name: the name's
	// length in four bytes, the name, and the amount in eight.
	entries unique.Handle[string] `json:"-"`
}

// CountsOf returns the amounts of a map.
func CountsOf(amounts map[ResourceName]int64) Counts {
	if len(amounts) == 0 {
		return Counts{}
	}
	var entries []byte
	for _, name := range slices.Sorted(maps.Keys(amounts)) {
		entries = appendEntry(entries, name, amounts[name])
	}
	return intern(entries)
}

func appendEntry(entries []byte, name ResourceName, amount int64) []byte {
	if amount == 0 {
		return entries
	}
	entries = append(binary.LittleEndian.AppendUint32(entries, uint32(len(name))), name...)
	return binary.LittleEndian.AppendUint64(entries, uint64(amount))
}

func intern(entries []byte) Counts {
	if len(entries) == 0 {
		return Counts{}
	}
	return Counts{unique.Make(string(entries))}
}

// entries is the part of a [Counts] that is still to be read.
type entries string

func (c Counts) read() entries {
	if c.IsZero() {
		return ""
	}
	return entries(c.entries.Value())
}

func (e entries) first() (name ResourceName, amount int64, rest entries) {
	if e == "" {
		return "", 0, ""
	}
	end := 4 + binary.LittleEndian.Uint32([]byte(e[:4]))
	return ResourceName(e[4:end]), int64(binary.LittleEndian.Uint64([]byte(e[end : end+8]))), e[end+8:]
}

// IsZero reports whether every amount is zero.
func (c Counts) IsZero() bool { return c == Counts{} }

// Equal is ==, for packages that compare by reflection.
func (c Counts) Equal(o Counts) bool { return c == o }

// All yields the amounts that are not zero, in order of name.
func (c Counts) All() iter.Seq2[ResourceName, int64] {
	return func(yield func(ResourceName, int64) bool) {
		for e := c.read(); e != ""; {
			name, amount, rest := e.first()
			if !yield(name, amount) {
				return
			}
			e = rest
		}
	}
}

// Map returns the amounts that are not zero, or nil.
func (c Counts) Map() map[ResourceName]int64 {
	if c.IsZero() {
		return nil
	}
	return maps.Collect(c.All())
}

// Amount returns how much there is of one resource.
func (c Counts) Amount(name ResourceName) int64 {
	for found, amount := range c.All() {
		if found == name {
			return amount
		}
	}
	return 0
}

// With returns c with another amount of one resource.
func (c Counts) With(name ResourceName, amount int64) Counts {
	change := intern(appendEntry(nil, name, amount-c.Amount(name)))
	return c.combine(change, func(a, b int64) int64 { return a + b })
}

// pairs visits each resource that either has, in order, while visit returns true.
func (c Counts) pairs(o Counts, visit func(name ResourceName, a, b int64) bool) bool {
	for left, right := c.read(), o.read(); left != "" || right != ""; {
		name, a, leftRest := left.first()
		other, b, rightRest := right.first()
		switch {
		case right == "" || left != "" && name < other:
			b, rightRest = 0, right
		case left == "" || other < name:
			name, a, leftRest = other, 0, left
		}
		if !visit(name, a, b) {
			return false
		}
		left, right = leftRest, rightRest
	}
	return true
}

func (c Counts) combine(o Counts, operation func(a, b int64) int64) Counts {
	var buffer [256]byte
	combined := buffer[:0]
	c.pairs(o, func(name ResourceName, a, b int64) bool {
		combined = appendEntry(combined, name, operation(a, b))
		return true
	})
	return intern(combined)
}

func (c Counts) covers(o Counts) bool {
	return c.pairs(o, func(_ ResourceName, a, b int64) bool { return a >= b })
}

func (c Counts) total() (sum int64) {
	for _, amount := range c.All() {
		sum += amount
	}
	return sum
}

// MarshalJSON implements [json.Marshaler].
func (c Counts) MarshalJSON() ([]byte, error) { return json.Marshal(maps.Collect(c.All())) }

// UnmarshalJSON implements [json.Unmarshaler].
func (c *Counts) UnmarshalJSON(text []byte) error {
	var amounts map[ResourceName]int64
	err := json.Unmarshal(text, &amounts)
	*c = CountsOf(amounts)
	return err
}
