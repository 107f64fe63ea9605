package pcre_test

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/roost-sched/roost/api/classad/internal/pcre"
)

// mark returns text with the first match in angle brackets, or "none".
func mark(t *testing.T, source, text string) string {
	t.Helper()
	p, err := pcre.Compile(source, "")
	if err != nil {
		t.Fatalf("%s: %v", source, err)
	}
	budget := 1 << 24
	match, found := p.Find(text, 0, false, &budget)
	if !found {
		return "none"
	}
	start, end := match.Span()
	return text[:start] + "<" + match.Group(0) + ">" + text[end:]
}

func TestPerlFeatures(t *testing.T) {
	for _, c := range [][3]string{
		{`a(?=b)`, "acab", "ac<a>b"},
		{`a(?!b)`, "abac", "ab<a>c"},
		{`(?<=x|yy)a`, "yayya", "yayy<a>"},
		{`(?<!x)a`, "xaa", "xa<a>"},
		{`(?<!xy)a`, "a", "<a>"},
		{`(\w)\1`, "abba", "a<bb>a"},
		{`(?i)(?P<c>b)(?P=c)`, "abBa", "a<bB>a"},
		{`(a)?\1b`, "b", "none"},
		{`(?>a+)a`, "aaa", "none"},
		{`(?:ab)*+ab`, "abab", "none"},
		{`[ab]{1,2}+b`, "abb", "<abb>"},
		{`a$`, "a\n", "<a>\n"},
		{`a\z`, "a\n", "none"},
		{`(?x) a \  b # c`, "a b", "<a b>"},
		{`\Q.(\E+(?#note)`, "a.((", "a<.((>"},
		{`[]a-c\]]+\h`, "x]b\t", "x<]b\t>"},
		{`[^a]é\xff`, "\x80é\xff", "<\x80é\xff>"},
		{`^..$`, "é", "<é>"},
		{`a{,`, "a{,", "<a{,>"},
		{`(?i)k[^S]`, "ksKx", "ks<Kx>"},
	} {
		if got := mark(t, c[0], c[1]); got != c[2] {
			t.Errorf("%s in %q: got %q, want %q", c[0], c[1], got, c[2])
		}
	}
}

func TestInvalidPatterns(t *testing.T) {
	for _, source := range []string{`(`, `)`, `[a`, `*`, `a\`, `\1`, `(a)\k<b>`, `(?R)`, `(?P<a`, `\x{100}`, `a(?i)*+`} {
		if _, err := pcre.Compile(source, ""); err == nil {
			t.Errorf("%s compiled", source)
		}
	}
}

// FuzzPattern checks that no pattern panics or reports a match outside its text.
func FuzzPattern(f *testing.F) {
	f.Add(`(?i)(?<n>a|b*)+?(?!c)\k<n>(?<=[[:alpha:]\x41-\xff])`, "abAB", "")
	f.Add(`^ (?>\Qa.\E){1,2}+ \1? (\R|\h) \Z # c`, "a.a.\r\n", "xms")
	f.Fuzz(func(t *testing.T, source, text, options string) {
		p, err := pcre.Compile(source, options)
		if err != nil {
			return
		}
		budget := 100_000
		if match, found := p.Find(text, 0, false, &budget); found {
			for group := range min(p.Groups(), 9) + 1 {
				if !strings.Contains(text, match.Group(group)) {
					t.Fatalf("group %d is %q", group, match.Group(group))
				}
			}
		}
	})
}

// randomPattern repeats nothing that can be empty, where Perl and regexp differ.
func randomPattern(r *rand.Rand, depth int) string {
	if depth == 0 {
		atoms := []string{"a", "b", "A", ".", "[^a]", `\w`, "^a", `b\b`, "(?i:a)", ".*b", "a*?b", "[ab]?a"}
		return atoms[r.IntN(len(atoms))]
	}
	templates := []string{"@@", "@@", "@|@", "(@)+", "(?:@)+?", "(@)*@", "@(@)??", "(?:@){2,3}"}
	text := templates[r.IntN(len(templates))]
	for strings.Contains(text, "@") {
		text = strings.Replace(text, "@", "(?:"+randomPattern(r, r.IntN(depth))+")", 1)
	}
	return text
}

func TestAgreesWithRegexp(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		source, text := randomPattern(r, 3), ""
		for range r.IntN(10) {
			text += string("aabbA \n"[r.IntN(7)])
		}
		want := "none"
		if at := regexp.MustCompile(source).FindStringIndex(text); at != nil {
			want = text[:at[0]] + "<" + text[at[0]:at[1]] + ">" + text[at[1]:]
		}
		if got := mark(t, source, text); got != want {
			t.Fatalf("%s in %q: got %q, want %q", source, text, got, want)
		}
	}
}
