package table

import (
	"strings"
	"testing"
)

func TestCellsStayInTheirPlace(t *testing.T) {
	var out strings.Builder
	rows := New(&out, "ID", "NAME", "HOST")
	rows.Row(1, "a\tb\n\x1b[2J", "né")
	rows.Row(22, "", "\xff\u009b\u202e")
	if err := rows.Flush(); err != nil {
		t.Fatal(err)
	}
	want := `ID  NAME           HOST
1   a\tb\n\x1b[2J  né
22  -              ` + "\ufffd" + `\u009b\u202e
`
	if out.String() != want {
		t.Errorf("got\n%swant\n%s", &out, want)
	}
}

func TestCSVCell(t *testing.T) {
	for text, want := range map[string]string{
		"=cmd()": "'=cmd()", "+1": "'+1", "@a": "'@a", "-x": "'-x", "\t=1": `\t=1`, "a=b": "a=b", "": "",
	} {
		if got := CSVCell(text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestShorten(t *testing.T) {
	if got := Shorten("größer", 4) + Shorten("groß", 4); got != "grö…groß" {
		t.Errorf("got %q", got)
	}
}
