module github.com/afterimage/afterimage

go 1.26.0
