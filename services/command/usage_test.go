package command

import (
	"encoding/csv"
	"strings"
	"testing"
	"time"

	"github.com/roost-sched/roost/api"
	"github.com/roost-sched/roost/events"
	"github.com/roost-sched/roost/services/internal/audit"
)

func TestNamesInAUsageReportStayText(t *testing.T) {
	report := &api.UsageReport{
		Accounts: []api.AccountUsage{{User: "=cmd()", Group: "\x1b[2J,\"x", CoreHours: 100, Limits: map[events.LimitName]api.LimitShare{"@lic": {Hours: 0.5}}}},
		Limits:   []api.LimitUsage{{Name: "-lic"}},
	}
	var sheet, table strings.Builder
	if err := printUsageCSV(&sheet, report); err != nil {
		t.Fatal(err)
	}
	records, err := csv.NewReader(strings.NewReader(sheet.String())).ReadAll()
	if err != nil || len(records) != 4 {
		t.Fatalf("got %q, %v", records, err)
	}
	if got := strings.Join([]string{records[1][3], records[1][4], records[2][11], records[2][12], records[3][11]}, " "); got != "'=cmd() 100 '@lic 0.5 '-lic" {
		t.Errorf("got %s", got)
	}
	if err := printUsage(&table, report, &audit.Query{Zone: time.UTC, By: []api.UsageKey{api.ByGroup}}); err != nil || !strings.Contains(table.String(), `\x1b[2J`) {
		t.Errorf("got %q, %v", &table, err)
	}
}
