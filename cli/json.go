package cli

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"iter"

	"github.com/roost-sched/roost/internal/table"
)

// encode returns a value as one line of JSON that does nothing to a terminal.
func encode(value any) ([]byte, error) {
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return nil, err
	}
	text := bytes.TrimSpace(buffer.Bytes())
	if !bytes.ContainsFunc(text, table.Steers) {
		return text, nil
	}
	var escaped []byte
	for _, r := range string(text) {
		if table.Steers(r) {
			escaped = fmt.Appendf(escaped, `\u%04x`, r)
		} else {
			escaped = append(escaped, string(r)...)
		}
	}
	return escaped, nil
}

func printJSON(w io.Writer, value any) error {
	text, err := encode(value)
	if err == nil {
		_, err = w.Write(append(text, '\n'))
	}
	return err
}

// printList prints {"KEY":[…]}, an item a line, without holding the list. A
// list that fails is left unclosed, so that nothing takes it for whole.
func printList[T any](w io.Writer, key string, items iter.Seq2[T, error]) error {
	out := bufio.NewWriterSize(w, 64<<10)
	fmt.Fprintf(out, "{%q:[", key)
	separator, end := "\n", "]}\n"
	for item, err := range items {
		if err != nil {
			return err
		}
		text, err := encode(item)
		if err != nil {
			return err
		}
		if _, err := out.Write(append([]byte(separator), text...)); err != nil {
			return err
		}
		separator, end = ",\n", "\n]}\n"
	}
	fmt.Fprint(out, end)
	return out.Flush()
}
