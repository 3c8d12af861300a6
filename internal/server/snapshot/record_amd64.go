package snapshot

import (
	"golang.org/x/sys/cpu"

	"github.com/afterimage/afterimage/internal/protocol/entropy"
)

// Every record of every client passes through these two loops, which the compiler makes three times as long.
var hasBitScans = cpu.X86.HasBMI1

func copyRecords(to *[64]record, from []record, stride int, subjects *[64]subject, set uint64) (cost int, missed uint64) {
	if hasBitScans {
		return copyRecordsBMI(to, from, stride, subjects, set)
	}
	return copyRecordsPortably(to, from, stride, subjects, set)
}

func copyShort(to *[256]entropy.Interval, records *[64]record, store []entropy.Interval, set uint64) (count int, rest uint64) {
	if hasBitScans {
		return copyShortBMI(to, records, store, set)
	}
	return copyShortPortably(to, records, store, set)
}

//go:noescape
func copyRecordsBMI(to *[64]record, from []record, stride int, subjects *[64]subject, set uint64) (cost int, missed uint64)

//go:noescape
func copyShortBMI(to *[256]entropy.Interval, records *[64]record, store []entropy.Interval, set uint64) (count int, rest uint64)
