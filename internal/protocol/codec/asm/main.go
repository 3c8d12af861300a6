// Command asm writes the codec's AVX2 kernel to the file that it is given. It is a module of its own, so that games do
// not depend on avo.
package main

import (
	"log"
	"os"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/pass"
	"github.com/mmcloughlin/avo/printer"
)

var asm = build.NewContext()

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: asm FILE")
	}
	locate()
	fetchRows()
	loadTimings()
	loadColumns()
	forecastMotion()
	compose()
	file, err := asm.Result()
	check(err)
	file.Includes = append(file.Includes, "go_asm.h")
	check(pass.Compile.Execute(file))
	text, err := printer.NewGoAsm(printer.Config{Name: "asm/"}).Print(file)
	check(err)
	check(os.WriteFile(os.Args[1], text, 0o644))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
