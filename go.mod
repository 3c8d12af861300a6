module github.com/afterimage/afterimage

go 1.26.0

require (
	github.com/klauspost/compress v1.20.5
	go.uber.org/goleak v1.3.0
	golang.org/x/crypto v0.62.0
	golang.org/x/text v0.45.0
)

require (
	github.com/alecthomas/kong v1.17.0
	golang.org/x/sys v0.51.0 // indirect
	golang.org/x/term v0.49.0
)
