package routing

import (
	"encoding"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/roost-sched/roost/services/gateway/internal/problem"
)

// input is what a request may carry, read from the tags of a struct:
//
//	path:"id", query:"limit", header:"Last-Event-ID"   a parameter, described by doc:"…"
//	body:"required"                                     the JSON body: see [bodyMode]
//
// A parameter is a string, a bool, a whole number that is not negative, an
// [encoding.TextUnmarshaler], a pointer to one of these, or a slice of them for a
// comma list. An empty one is the same as none, and an undeclared one is refused.
type input struct {
	params []param
	// queries are the names of the query parameters.
	queries []string
	body    *reflect.StructField
}

type param struct {
	reflect.StructField
	name, in string
}

const (
	inPath   = "path"
	inQuery  = "query"
	inHeader = "header"
)

func inputOf(t reflect.Type) *input {
	declared := new(input)
	for _, field := range reflect.VisibleFields(t) {
		if field.Tag.Get("body") != "" {
			declared.body = &field
		}
		for _, in := range []string{inPath, inQuery, inHeader} {
			if name := field.Tag.Get(in); name != "" {
				declared.params = append(declared.params, param{field, name, in})
			}
		}
		if name := field.Tag.Get(inQuery); name != "" {
			declared.queries = append(declared.queries, name)
		}
	}
	return declared
}

func (in *input) bind(c *Call, into reflect.Value) error {
	query, err := in.query(c.Request().URL.RawQuery)
	if err != nil {
		return err
	}
	for i := range in.params {
		p := &in.params[i]
		text, err := p.text(c, query)
		if err == nil && (text != "" || p.in == inPath) {
			err = parse(text, into.FieldByIndex(p.Index))
		}
		if err != nil {
			return problem.Invalid(p.name, "%v", err)
		}
	}
	if in.body == nil {
		return nil
	}
	return decodeBody(c, bodyMode(in.body.Tag.Get("body")), into.FieldByIndex(in.body.Index))
}

func (in *input) query(raw string) (url.Values, error) {
	if raw == "" {
		return url.Values{}, nil
	}
	query, err := url.ParseQuery(raw)
	if err != nil {
		return nil, problem.Invalid("query", "%v", err)
	}
	for _, name := range slices.Sorted(maps.Keys(query)) {
		switch {
		case slices.Contains(in.queries, name):
		case len(in.queries) == 0:
			return nil, problem.Invalid(name, "unknown query parameter; this route takes none")
		default:
			return nil, problem.Invalid(name, "unknown query parameter; this route takes %s", list(in.queries))
		}
	}
	return query, nil
}

func (p *param) text(c *Call, query url.Values) (string, error) {
	switch p.in {
	case inPath:
		// The router decodes the path only where it has no escaped form of its own.
		if c.Request().URL.RawPath != "" {
			return url.PathUnescape(c.Param(p.name))
		}
		return c.Param(p.name), nil
	case inHeader:
		return c.Request().Header.Get(p.name), nil
	}
	if len(query[p.name]) > 1 && p.Type.Kind() != reflect.Slice {
		return "", errors.New("it is given more than once")
	}
	return strings.Join(query[p.name], ","), nil
}

func parse(text string, into reflect.Value) error {
	if own, ok := into.Addr().Interface().(encoding.TextUnmarshaler); ok {
		return own.UnmarshalText([]byte(text))
	}
	switch {
	case into.Kind() == reflect.Pointer:
		into.Set(reflect.New(into.Type().Elem()))
		return parse(text, into.Elem())
	case into.Kind() == reflect.Slice:
		return parseList(text, into)
	case into.Kind() == reflect.Bool:
		value, err := strconv.ParseBool(text)
		if err != nil {
			return fmt.Errorf("%.80q is not true or false", text)
		}
		into.SetBool(value)
	case into.CanInt() || into.CanUint():
		value, err := strconv.ParseUint(text, 10, 63)
		if err != nil {
			return fmt.Errorf("%.80q is not a whole number of 0 or more", text)
		}
		into.Set(reflect.ValueOf(value).Convert(into.Type()))
	default:
		into.SetString(text)
	}
	return nil
}

func parseList(text string, into reflect.Value) error {
	for part := range strings.SplitSeq(text, ",") {
		item := reflect.New(into.Type().Elem()).Elem()
		if err := parse(strings.TrimSpace(part), item); err != nil {
			return err
		}
		into.Set(reflect.Append(into, item))
	}
	return nil
}
