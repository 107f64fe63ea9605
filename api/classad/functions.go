package classad

import (
	"math"
	"strings"
	"time"
)

// functions lists every built-in. It is never written to.
var functions = map[Name]*function{
	"isundefined": isKind(KindUndefined),
	"iserror":     isKind(KindError),
	"isboolean":   isKind(KindBool),
	"isinteger":   isKind(KindInt),
	"isreal":      isKind(KindReal),
	"isstring":    isKind(KindString),
	"islist":      isKind(KindList),
	"isclassad":   isKind(KindAd),
	"isabstime":   isKind(KindAbsTime),
	"isreltime":   isKind(KindRelTime),

	"ifthenelse":        {special: callIfThenElse},
	"eval":              {params: "t", demands: true, special: callEval},
	"debug":             {params: "*", pure: first},
	"unparse":           {special: callUnparse},
	"unresolved":        {special: callUnresolved},
	"evalineachcontext": {special: callEvalInEachContext},
	"countmatches":      {special: callCountMatches},

	"int":      {params: "n", pure: func(a args) Value { return toInt(a.v[0]) }},
	"real":     {params: "n", pure: func(a args) Value { return toReal(a.v[0]) }},
	"bool":     {params: "v", pure: toBool},
	"string":   {params: "t", pure: first},
	"floor":    rounding(math.Floor),
	"ceil":     rounding(math.Ceil),
	"ceiling":  rounding(math.Ceil),
	"round":    rounding(math.RoundToEven),
	"pow":      {params: "nn", demands: true, pure: pow},
	"quantize": {params: "nn", demands: true, pure: quantize},
	"random":   {params: "v", optional: 1, demands: true, special: callRandom},

	"size":            {params: "v", pure: size},
	"member":          {params: "vl", pure: func(a args) Value { return member(opEqual, a) }},
	"identicalmember": {params: "*l", pure: func(a args) Value { return member(opIs, a) }},
	"anycompare":      {params: "sl*", pure: func(a args) Value { return compareEach(a, true) }},
	"allcompare":      {params: "sl*", pure: func(a args) Value { return compareEach(a, false) }},
	"sum":             ofList(summary.sum),
	"avg":             ofList(summary.average),
	"min":             ofList(summary.least),
	"max":             ofList(summary.greatest),

	"strcat":        {special: callStrcat},
	"join":          {special: callJoin},
	"substr":        {params: "sii", optional: 1, pure: substr},
	"toupper":       {params: "t", pure: func(a args) Value { return String(upper(a.v[0].text)) }},
	"tolower":       {params: "t", pure: func(a args) Value { return String(lower(a.v[0].text)) }},
	"strcmp":        ordering(strings.Compare),
	"stricmp":       ordering(compareFolded),
	"split":         {params: "ss", optional: 1, demands: true, costly: true, pure: split},
	"splitusername": {params: "s", demands: true, costly: true, pure: splitUserName},
	"splitslotname": {params: "s", demands: true, costly: true, pure: splitSlotName},

	"versioncmp":       {params: "tt", pure: versionCmp},
	"versionlt":        versionTest(opLess),
	"versionle":        versionTest(opLessEqual),
	"versioneq":        versionTest(opEqual),
	"versionge":        versionTest(opGreaterEqual),
	"versiongt":        versionTest(opGreater),
	"version_in_range": {params: "ttt", pure: versionInRange},

	"stringlistsize":         {params: "ss", optional: 1, demands: true, pure: stringListSize},
	"stringlistsum":          ofStringList(summary.sum, Real(0)),
	"stringlistavg":          ofStringList(summary.average, Real(0)),
	"stringlistmin":          ofStringList(summary.least, Undefined()),
	"stringlistmax":          ofStringList(summary.greatest, Undefined()),
	"stringlistmember":       stringListMember(strings.Compare),
	"stringlistimember":      stringListMember(compareFolded),
	"stringlistsubsetmatch":  stringListSubset(func(s string) string { return s }),
	"stringlistisubsetmatch": stringListSubset(lower),
	"stringlistsintersect":   {params: "sss", optional: 1, costly: true, pure: stringListsIntersect},

	"regexp":                  {params: "sss", optional: 1, special: callRegexp},
	"regexpmember":            {params: "sls", optional: 1, special: callRegexpMember},
	"stringlist_regexpmember": {params: "ssss", optional: 2, demands: true, special: callStringListRegexpMember},
	"regexps":                 {params: "ssss", optional: 1, special: callRegexps},
	"replace":                 {params: "ssss", optional: 1, special: callReplace},
	"replaceall":              {params: "ssss", optional: 1, special: callReplaceAll},

	"time":           {special: callTime},
	"currenttime":    {special: callCurrentTime},
	"daytime":        {special: callDayTime},
	"timezoneoffset": {special: callTimeZoneOffset},
	"abstime":        {params: "vv", optional: 2, costly: true, special: callAbsTime},
	"reltime":        {params: "v", costly: true, pure: toRelTime},
	"splittime":      {params: "v", costly: true, special: callSplitTime},
	"formattime":     {params: "vs", optional: 2, demands: true, costly: true, special: callFormatTime},
	"interval":       {params: "v", demands: true, costly: true, pure: interval},
	"getyear":        timeField(time.Time.Year, nil),
	"getmonth":       timeField(func(t time.Time) int { return int(t.Month()) }, nil),
	"getdayofyear":   timeField(func(t time.Time) int { return t.YearDay() - 1 }, nil),
	"getdayofmonth":  timeField(time.Time.Day, nil),
	"getdayofweek":   timeField(func(t time.Time) int { return int(t.Weekday()) }, nil),
	"getdays":        timeField(nil, func(s int64) int64 { return s / secondsPerDay }),
	"gethours":       timeField(time.Time.Hour, func(s int64) int64 { return s / 3600 % 24 }),
	"getminutes":     timeField(time.Time.Minute, func(s int64) int64 { return s / 60 % 60 }),
	"getseconds":     timeField(time.Time.Second, func(s int64) int64 { return s % 60 }),

	"envv1tov2":        {params: "s", costly: true, pure: envV1ToV2},
	"mergeenvironment": {special: callMergeEnvironment},
	"argstolist":       {params: "si", optional: 1, demands: true, costly: true, pure: argsToList},
	"listtoargs":       {params: "li", optional: 1, demands: true, costly: true, pure: listToArgs},

	// These answer as HTCondor does for a user that it does not know: evaluation does no I/O.
	"userhome": {params: "uu", optional: 1, pure: func(a args) Value { return a.v[1] }},
	"usermap":  {params: "uu**", optional: 2, pure: func(a args) Value { return a.v[3] }},
}

func first(a args) Value { return a.v[0] }

func isKind(kind Kind) *function {
	return &function{params: "*", pure: func(a args) Value { return Bool(a.v[0].Kind() == kind) }}
}
