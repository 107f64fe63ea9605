package sdk

import (
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"unicode/utf8"

	"github.com/roost-sched/roost/api"
)

// checkUTF8 refuses a body with text that JSON would alter: a job would run
// with other arguments or files than it was given.
func checkUTF8(body any) error {
	place, text := findNotUTF8(reflect.ValueOf(body))
	if text == "" {
		return nil
	}
	field := strings.TrimPrefix(place, ".")
	return typed(&api.Problem{
		Status: http.StatusBadRequest, Title: http.StatusText(http.StatusBadRequest), Field: field,
		Detail: fmt.Sprintf("%s: %.80q is not UTF-8", field, text),
	})
}

// findNotUTF8 returns the first such text in a value, or "", and its place in the JSON.
func findNotUTF8(v reflect.Value) (place, text string) {
	switch v.Kind() {
	case reflect.String:
		if !utf8.ValidString(v.String()) {
			return "", v.String()
		}
	case reflect.Pointer:
		return findNotUTF8(v.Elem())
	case reflect.Slice:
		for i := range v.Len() {
			if place, text = findNotUTF8(v.Index(i)); text != "" {
				return fmt.Sprintf("[%d]%s", i, place), text
			}
		}
	case reflect.Map:
		// A range over a function would put the results of every call on the heap.
		for entry := v.MapRange(); entry.Next(); {
			key, value := entry.Key(), entry.Value()
			if _, text = findNotUTF8(key); text != "" {
				return "", text
			}
			if place, text = findNotUTF8(value); text != "" {
				return fmt.Sprintf(".%v%s", key, place), text
			}
		}
	case reflect.Struct:
		for i := range v.NumField() {
			if place, text = findNotUTF8(v.Field(i)); text != "" {
				name, _, _ := strings.Cut(v.Type().Field(i).Tag.Get("json"), ",")
				return "." + name + place, text
			}
		}
	default:
	}
	return "", ""
}
