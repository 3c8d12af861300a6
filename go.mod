module github.com/afterimage/afterimage

go 1.26.0

require golang.org/x/text v0.41.0 // indirect
