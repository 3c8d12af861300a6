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
	if err := generate(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func generate(path string) error {
	locate()
	fetchRows()
	loadTimings()
	loadColumns()
	forecastMotion()
	compose()
	file, err := asm.Result()
	if err != nil {
		return err
	}
	file.Includes = append(file.Includes, "go_asm.h")
	if err := pass.Compile.Execute(file); err != nil {
		return err
	}
	text, err := printer.NewGoAsm(printer.Config{Name: "asm/"}).Print(file)
	if err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o644)
}
