package submitfile

import "testing"

func TestArguments(t *testing.T) {
	check(t, []example{
		{text: `arguments = one \"two\" 'three four'`, jobs: withArguments(`one|"two"|'three|four'`)},
		{text: `arguments = "a '' b'c d'e"`, jobs: withArguments("a||bc de")},
		{text: `arguments = ""`, jobs: `[{"arguments":null}]`},
		{text: `arguments = """"`, jobs: withArguments(`"`)},
		{text: "arguments = é\u00a0ü", jobs: withArguments("é\u00a0ü")},
		{text: "arguments @=end / a / b / @end", jobs: withArguments("a|b")},
		{text: `arguments = -m $$([TARGET.Memory * 0.9]) $$(Dir:/a b) x`, jobs: withArguments("-m|$$([TARGET.Memory * 0.9])|$$(Dir:/a b)|x")},
		{text: `arguments = "$$([strcat(Name, "" 1"")]) '$$(date +%s)' x"`, jobs: withArguments(`$$([strcat(Name, " 1")])|$$(date +%s)|x`)},
		{text: `args = a / arguments = b $(args)`, jobs: withArguments("b|a")},
		{text: `args = a`, jobs: withArguments("a")},
		{text: `arguments = a / +Arguments = "'b c' \"d\""`, jobs: `[{"arguments":["b c","\"d\""],"attributes":null}]`},
		{text: `arguments = a "b"`, err: "job.sub:2: arguments = a \"b\": stray double quote"},
		{text: `arguments = "a" b`, err: `" b" follows the closing double quote`},
		{text: `arguments = "a b`, err: "the double quote is not closed"},
		{text: `arguments = "a""`, err: "the double quote is not closed"},
	})
}
