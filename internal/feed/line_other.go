//go:build !amd64

package feed

var lineUp = lineUpPortably

func fetchRecords([]sharedRecord, int, []int32) {}
