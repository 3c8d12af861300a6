package main

import (
	"strings"
	"testing"
	"time"
)

func TestEveryBotPlaysAndReports(t *testing.T) {
	report, err := run(2, 500*time.Millisecond)
	if err != nil || !strings.HasPrefix(report, "bot 0 predicted") || !strings.Contains(report, "\nbot 1 predicted") {
		t.Errorf("error %v after:\n%s", err, report)
	}
}
