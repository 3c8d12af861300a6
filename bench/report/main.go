// Command report reruns the benchmarks and rewrites the tables and charts of docs/benchmarks.md. Run `make bench`.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

type section struct {
	name        string
	write       func(*runner, *page)
	timed       bool
	needsTraces bool
}

var sections = []section{
	{name: "hardware", write: hardwareSection, timed: true},
	{name: "cpu", write: cpuSection, timed: true},
	{name: "links", write: linksSection, timed: true},
	{name: "scale", write: scaleSection, timed: true},
	{name: "load", write: loadSection, timed: true},
	{name: "client", write: clientSection, timed: true},
	{name: "crowd", write: crowdSection},
	{name: "tolerance", write: toleranceSection},
	{name: "budget", write: budgetSection},
	{name: "random", write: randomSection},
	{name: "traces", write: tracesSection, needsTraces: true},
	{name: "smoothing", write: smoothingSection, needsTraces: true},
}

func main() {
	log.SetFlags(0)
	r := &runner{}
	flag.StringVar(&r.root, "root", "../..", "the repository, with a built afterimage in it")
	flag.StringVar(&r.traces, "traces", "", "a folder of recordings; without it their sections stay as they are")
	flag.IntVar(&r.shrink, "shrink", 1, "divide the crowds' sizes by this, for a trial run")
	docs := flag.String("docs", "", "the folder of benchmarks.md (default ROOT/docs)")
	flag.Parse()
	if *docs == "" {
		*docs = filepath.Join(r.root, "docs")
	}
	for _, s := range chosen(flag.Args()) {
		if s.needsTraces && r.traces == "" {
			log.Printf("%s: left as it is, since TRACES is not set", s.name)
			continue
		}
		start, p := time.Now(), &page{folder: *docs}
		s.write(r, p)
		check(rewrite(filepath.Join(*docs, "benchmarks.md"), s.name, p.String()))
		log.Printf("%s: written in %.0f s", s.name, time.Since(start).Seconds())
	}
}

// chosen returns the wanted sections. With "cpu" come all that are timed, since one line names their hardware.
func chosen(wanted []string) (picked []section) {
	var names []string
	for _, s := range sections {
		names = append(names, s.name)
		if len(wanted) == 0 || slices.Contains(wanted, s.name) || s.timed && slices.Contains(wanted, "cpu") {
			picked = append(picked, s)
		}
	}
	for _, name := range wanted {
		if !slices.Contains(names, name) {
			log.Fatalf("there is no section %q; choose from %s", name, strings.Join(names, ", "))
		}
	}
	return picked
}

// rewrite replaces what stands between a section's markers.
func rewrite(path, name, text string) error {
	old, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	begin, end := "<!-- begin "+name+" -->\n", "<!-- end "+name+" -->"
	before, rest, _ := strings.Cut(string(old), begin)
	_, after, found := strings.Cut(rest, end)
	if !found {
		return fmt.Errorf("%s lacks the markers of section %s", path, name)
	}
	return os.WriteFile(path, []byte(before+begin+text+"\n"+end+after), 0o644)
}

// check ends the program on an error. Sections that are finished have been saved by then.
func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
