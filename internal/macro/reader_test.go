package macro

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"golang.org/x/text/encoding/unicode"
)

// readerOf sees only these files. Its one command is "echo".
func readerOf(files map[string]string) *Reader {
	disk := fstest.MapFS{}
	for name, text := range files {
		disk[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return &Reader{
		Table: &Table{}, PlusAttributes: true,
		Open: func(path string) (io.ReadCloser, error) { return disk.Open(path) },
		Run: func(command string) (string, error) {
			if text, ok := strings.CutPrefix(command, "echo "); ok {
				return text, nil
			}
			return "", errors.New("exit status 1")
		},
	}
}

const everyKindOfLine = `# a comment does not continue \
A = one \
  # left out \
    two # stays
B=x=y
C = cut short \

+Attr = 3
$(NOPE:D)_1 = named
if = 4
TEXT @=end
  first \
  # left out
  endif
@END
LAST = z`

func TestAFileReadsTheSameHoweverItWasSaved(t *testing.T) {
	crlf := strings.ReplaceAll(everyKindOfLine, "\n", "\r\n") + "\r\n"
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"clean": everyKindOfLine, "crlf": crlf, "bom": "\ufeff" + everyKindOfLine, "utf-16": wide,
		"cr":              strings.ReplaceAll(everyKindOfLine, "\n", "\r"),
		"tabs":            strings.NewReplacer(" = ", "\t=\t", "two # stays\n", "two # stays \t\n", "one \\", "one \\ ").Replace(everyKindOfLine),
		"no-break spaces": strings.ReplaceAll(everyKindOfLine, " = ", "\u00a0=\u00a0"),
	} {
		t.Run(name, func(t *testing.T) {
			r := readerOf(map[string]string{"f": text})
			if err := r.ReadFile("f"); err != nil {
				t.Fatal(err)
			}
			wantExpansions(t, r.Table, map[string]string{
				"$(A)": "one two # stays", "$(B)": "x=y", "$(C)": "cut short", "$(MY.Attr)": "3",
				"$(D_1)": "named", "$(if)": "4", "$(TEXT)": "first \\\n  endif", "$(LAST)": "z",
			})
			if pos := r.Table.Lookup("last").Pos; pos != (Pos{"f", 16}) {
				t.Errorf("LAST is at %v", pos)
			}
		})
	}
}

func TestStatementsGoToTheCaller(t *testing.T) {
	var got []string
	r := readerOf(nil)
	r.Warn = func(pos Pos, message string) { got = append(got, fmt.Sprint(pos, " warning ", message)) }
	r.Statement = func(s Statement) error {
		next, _, _ := s.Following.Raw()
		got = append(got, fmt.Sprint(s.Pos, " ", s.Keyword, "|", s.Rest, "|", next))
		return nil
	}
	err := r.ReadString("f", "N = 2\nif false\nqueue 9\nendif\nQueue $(N) x from (\n a = b\nwarning : N is $(N)")
	if want := []string{"f:5 queue|$(N) x from (| a = b", "f:7 warning N is 2"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestBadLines(t *testing.T) {
	for text, want := range map[string]string{
		"A = 1\njust words":                    `f:2: cannot read "just words": expected NAME = VALUE`,
		"= 1":                                  `f:1: "" is not a name`,
		"\nrequest-memory = 1":                 `f:2: "request-memory" is not a name`,
		"A @=end\nx":                           "f:1: the value that starts with @=end has no line @end",
		"A = 1\nB = \x00":                      "f:2: a NUL byte",
		"N = 2\nerror : $(N) is bad":           "f:2: error: 2 is bad",
		"if true\nA = 1":                       "f:1: this if has no endif",
		"endif":                                "f:1: endif without an if",
		"if true\nelse\nelse\nendif":           "f:3: else after the else of the if on line 1",
		"if true\nelse if false":               "f:2: nothing may follow else",
		"if\nendif":                            "f:1: if needs a condition",
		"if Memory > 1\nendif":                 "f:1: if Memory > 1: the condition is neither true nor false",
		"if defined A && B\nendif":             "defined takes one name",
		"if version is 8\nendif":               "expected a comparison such as",
		"include more":                         "f:1: expected include [ifexist]",
		"include quickly : more":               "f:1: expected include [ifexist]",
		"\ninclude : nowhere":                  "f:2: cannot include nowhere: open nowhere: file does not exist",
		"include : bad":                        `bad:2: cannot read "oops"`,
		"include : open\nendif":                "open:1: this if has no endif",
		"include command : false":              "f:1: cannot include false|: exit status 1",
		"include : f":                          "f:1: includes are nested past the limit of 20 levels",
		"A = " + strings.Repeat("$(", 100_000): "f:1: A: runaway macro",
	} {
		wantError(t, readerOf(map[string]string{"f": text, "bad": "\noops", "open": "if true"}).ReadFile("f"), want)
	}
}

func TestConditions(t *testing.T) {
	for condition, want := range map[string]string{
		"true": "y", "YES": "y", "0": "n", "2": "y", "! false": "y", "$(T)": "y", "!$(T)": "n", "$(NOPE)": "n", "! $(NOPE)": "y",
		"defined T": "y", "Defined NOPE": "n", "defined EMPTY": "n", "!defined NOPE": "y",
		"defined $(NOPE)": "n", "defined $(WORDS)": "y", "defined $(T)": "y",
		"version >= 8.1.6": "y", "version<9": "n", "version == 25.7": "y", "version > 25.7": "n", "! version > 30.0": "y",
		"$(N) > 2 && $(T)": "y", `"$(WORDS)" == "c"`: "n", "!($(N) > 2) || true": "y", "($(T))": "y",
	} {
		table := tableOf(t, "T = true\nN = 3\nEMPTY =\nWORDS = a b\nif "+condition+"\nR = y\nelse # comment\nR = n\nendif")
		if got := table.Lookup("R").Raw; got != want {
			t.Errorf("if %s: got %s", condition, got)
		}
	}
}

func TestOnlyTheFirstTrueBranchIsRead(t *testing.T) {
	wantExpansions(t, tableOf(t, `
if false
  if not even a condition
    R = $(R) skipped
  else
    error : skipped
  endif
  T @=end
endif
  @end
elif true
  R = $(R) read
elif true
  R = $(R) later
else
  R = $(R) last
ENDIF`), map[string]string{"$(R)$(T)": "read"})
}

func TestInclude(t *testing.T) {
	r := readerOf(map[string]string{"etc/one": "R = $(R) one", "etc/cache": "R = $(R) cached"})
	r.Dir = "etc"
	err := r.ReadString("f", `
NAME = one
include:$(NAME)
@INCLUDE ifexist : one
include ifexist : nowhere
include : echo A = piped |
include command into missing : echo B = run
include ifexist command into cache : false
include ifexist command : false`)
	if err != nil {
		t.Fatal(err)
	}
	wantExpansions(t, r.Table, map[string]string{"$(R) $(A) $(B)": "one one cached piped run"})

	r.Run = nil
	wantError(t, r.ReadString("f", "include : date |"), "commands are not run here")
	if err := r.ReadFile("nowhere"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file gives %v", err)
	}
}

func TestIncludeLimits(t *testing.T) {
	chain := func(levels, each int) *Reader {
		files := map[string]string{fmt.Sprint(levels): "A = 1"}
		for i := range levels {
			files[fmt.Sprint(i)] = strings.Repeat(fmt.Sprintf("include : %d\n", i+1), each)
		}
		return readerOf(files)
	}
	if err := chain(MaxIncludeDepth, 1).ReadFile("0"); err != nil {
		t.Error(err)
	}
	wantError(t, chain(MaxIncludeDepth+1, 1).ReadFile("0"), "20:1: includes are nested past the limit of 20 levels")
	wantError(t, chain(MaxIncludeDepth, 10).ReadFile("0"), "more than 10000 files are included")

	large := readerOf(map[string]string{"f": strings.Repeat("include : g\n", 9), "g": "#" + strings.Repeat("x", 8<<20)})
	wantError(t, large.ReadFile("f"), "f:8: with g, the input is larger than the limit of 64 MiB")
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestEndlessInputIsRefused(t *testing.T) {
	wantError(t, readerOf(nil).Read("f", endless{}), "f: the input is larger than the limit of 64 MiB")
}
