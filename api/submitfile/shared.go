package submitfile

import (
	"maps"
	"reflect"

	"github.com/roost-sched/roost/events"
)

// takeCommon moves the fields that are the same in all entries out of them,
// and returns those fields.
func takeCommon(entries []events.JobSpec) events.JobSpec {
	var common events.JobSpec
	if len(entries) == 0 {
		return common
	}
	common = entries[0]
	common.Count = 0
	list, fields := reflect.ValueOf(entries), reflect.ValueOf(&common).Elem()
	for f := range fields.NumField() {
		field := fields.Field(f)
		if field.IsZero() {
			continue
		}
		if !sharedByAll(list, f, field) {
			field.SetZero()
			continue
		}
		for i := range entries {
			list.Index(i).Field(f).SetZero()
		}
	}
	return common
}

func sharedByAll(list reflect.Value, f int, want reflect.Value) bool {
	simple := want.Comparable()
	for i := range list.Len() {
		got := list.Index(i).Field(f)
		if simple && !got.Equal(want) || !simple && !reflect.DeepEqual(got.Addr().Interface(), want.Addr().Interface()) {
			return false
		}
	}
	return true
}

// layeredMap follows a map from entry to entry and splits it by key into what
// all entries share and what each has for itself. An entry costs only the keys
// that ever change, so an imported environment is never copied for each job.
type layeredMap[V ~string] struct {
	// steady has the keys that have never changed since the first entry.
	steady map[string]V
	// varying has the other keys that are set now. Once shared with an entry,
	// it is copied before it changes.
	varying map[string]V
	shared  bool
	// changes lists the keys that left steady, in order.
	changes []firstChange[V]
	entries int
	// size estimates the bytes that the entries' own maps hold.
	size int
}

// firstChange says that the entries before a given one had a value for a key.
type firstChange[V ~string] struct {
	key    string
	value  V
	before int
}

func (m *layeredMap[V]) get(key string) (V, bool) {
	if value, ok := m.varying[key]; ok {
		return value, true
	}
	value, ok := m.steady[key]
	return value, ok
}

func (m *layeredMap[V]) set(key string, value V) {
	if old, ok := m.get(key); !ok || old != value {
		m.layerFor(key)[key] = value
	}
}

func (m *layeredMap[V]) remove(key string) {
	if _, ok := m.get(key); ok {
		delete(m.layerFor(key), key)
	}
}

// layerFor returns the map in which key may now be changed.
func (m *layeredMap[V]) layerFor(key string) map[string]V {
	if m.steady == nil {
		m.steady, m.varying = map[string]V{}, map[string]V{}
	}
	if m.entries == 0 {
		return m.steady
	}
	if old, ok := m.steady[key]; ok {
		delete(m.steady, key)
		m.changes = append(m.changes, firstChange[V]{key, old, m.entries})
		m.size += m.entries * (len(key) + len(old))
	}
	if m.shared {
		m.varying, m.shared = maps.Clone(m.varying), false
	}
	return m.varying
}

// next returns the own part of the next entry, which finish completes.
func (m *layeredMap[V]) next() map[string]V {
	m.entries++
	if len(m.varying) == 0 {
		return nil
	}
	m.shared = true
	for key, value := range m.varying {
		m.size += len(key) + len(value)
	}
	return m.varying
}

// finish gives early entries the keys that changed only after them, and
// returns what all entries share.
func (m *layeredMap[V]) finish(own func(entry int) *map[string]V) map[string]V {
	for _, change := range m.changes {
		var fresh map[string]V
		for entry := range change.before {
			target := own(entry)
			if *target == nil {
				if fresh == nil {
					fresh = map[string]V{}
				}
				*target = fresh
			}
			(*target)[change.key] = change.value
		}
	}
	if len(m.steady) == 0 {
		return nil
	}
	return m.steady
}
