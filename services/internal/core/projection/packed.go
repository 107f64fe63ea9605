package projection

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"reflect"
	"unicode/utf8"

	"github.com/roost-sched/roost/events"
)

// packed is a spec in a tenth of the struct's memory. For each field that is set
// it has the field's number in the struct, from 1, and its value; a 0 ends it.
// It is never stored, so the struct may change.
type packed string

// pack keeps of a spec exactly what its JSON would, so that it unpacks as it is replayed.
func pack(spec *events.JobSpec) (packed, error) {
	fields, out := reflect.ValueOf(spec).Elem(), make([]byte, 0, 512)
	for i := range fields.NumField() {
		field := fields.Field(i)
		kind := field.Kind()
		if field.IsZero() || (kind == reflect.Slice || kind == reflect.Map) && field.Len() == 0 {
			continue
		}
		out = binary.AppendUvarint(out, uint64(i+1))
		switch list, isList := field.Addr().Interface().(*[]string); {
		case kind == reflect.Bool:
		case kind == reflect.String:
			out = appendText(out, field.String())
		case field.CanInt():
			out = binary.AppendUvarint(out, uint64(field.Int()))
		case isList:
			out = binary.AppendUvarint(out, uint64(len(*list)))
			for _, text := range *list {
				out = appendText(out, text)
			}
		default:
			text, err := json.Marshal(field.Addr().Interface())
			if err != nil {
				return "", err
			}
			out = appendText(out, string(text))
		}
	}
	return packed(append(out, 0)), nil
}

func appendText(out []byte, text string) []byte {
	if !utf8.ValidString(text) {
		text = string([]rune(text))
	}
	return append(binary.AppendUvarint(out, uint64(len(text))), text...)
}

func (p packed) unpack() *events.JobSpec {
	spec := new(events.JobSpec)
	fields := reflect.ValueOf(spec).Elem()
	for n := p.number(); n > 0; n = p.number() {
		field := fields.Field(int(n - 1))
		switch list, isList := field.Addr().Interface().(*[]string); {
		case field.Kind() == reflect.Bool:
			field.SetBool(true)
		case field.Kind() == reflect.String:
			field.SetString(p.text())
		case field.CanInt():
			field.SetInt(int64(p.number()))
		case isList:
			*list = make([]string, p.number())
			for i := range *list {
				(*list)[i] = p.text()
			}
		default:
			if err := json.Unmarshal([]byte(p.text()), field.Addr().Interface()); err != nil {
				panic(fmt.Sprintf("a packed spec does not decode: %v", err))
			}
		}
	}
	return spec
}

// number and text take one off the front.
func (p *packed) number() uint64 {
	n, size := binary.Uvarint([]byte((*p)[:min(len(*p), binary.MaxVarintLen64)]))
	*p = (*p)[size:]
	return n
}

func (p *packed) text() string {
	size := p.number()
	text := (*p)[:size]
	*p = (*p)[size:]
	return string(text)
}
