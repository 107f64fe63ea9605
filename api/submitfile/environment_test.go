package submitfile

import "testing"

func TestEnvironment(t *testing.T) {
	opts := Options{Environ: []string{"PATH=/bin", "PWD=/x", "MY_CUDA_HOME=/c", "EMPTY=", "TMPDIR=/here", "ROOST_TOKEN=secret", "COPY=secret"}}
	check(t, []example{
		{text: `environment = a=1; b="x y";;c=`, jobs: `[{"environment":{"a":"1","b":"\"x y\"","c":""}}]`},
		{text: `env = "a=1 a=2"`, jobs: `[{"environment":{"a":"2"}}]`},
		{text: `+Environment = "a='1 2'"`, jobs: `[{"environment":{"a":"1 2"}}]`},
		{text: `environment = "a=1 b"`, err: `job.sub:2: environment = "a=1 b": "b" is not NAME=value`},
		{text: `environment = "V$(Process)=1" / queue 2`, jobs: `[{"environment":{"V0":"1"}},{"environment":{"V1":"1"}}]`},
		{text: "getenv = TRUE", opts: opts, jobs: `[{"environment":{"PATH":"/bin","PWD":"/x","MY_CUDA_HOME":"/c","EMPTY":""}}]`},
		{text: "getenv = PATH, TMPDIR / environment = TMP=/mine", opts: opts, jobs: `[{"environment":{"PATH":"/bin","TMP":"/mine"}}]`},
		{text: "getenv = true # all", opts: opts, jobs: `[{"environment":null}]`, warnings: []string{"a comment needs a line of its own"}},
		{text: "getenv = ROOST_TOKEN", opts: opts, jobs: `[{"environment":null}]`},
		{text: "getenv = true", opts: Options{Environ: []string{"A=caf\xe9"}}, err: `job.sub:2: getenv = true: the variable "A" is not UTF-8; leave it out with !A`},
		{text: "api_access = true", jobs: `[{"api_access":true}]`},
		{text: "getenv = false", opts: opts, jobs: `[{"environment":null}]`},
		{text: "getenv = !path; P*, *cuda*", opts: opts, jobs: `[{"environment":{"PWD":"/x","MY_CUDA_HOME":"/c"}}]`},
		{text: "getenv = !p* !*_*e", opts: opts, jobs: `[{"environment":{"EMPTY":""}}]`},
		{
			text: "getenv = PWD / queue / environment = PWD=mine;A=1 / queue / environment = / queue / getenv = no / queue", opts: opts,
			jobs: `[{"environment":{"PWD":"/x"}},{"environment":{"PWD":"mine","A":"1"}},{"environment":{"PWD":"/x"}},{"environment":null}]`,
		},
	})
}
