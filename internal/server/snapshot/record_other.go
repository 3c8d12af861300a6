//go:build !amd64

package snapshot

var copyRecords, copyShort = copyRecordsPortably, copyShortPortably
