package test

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
)

func TestANewcomersMistakesAreNamed(t *testing.T) {
	type chip struct {
		Pos geom.Vec2 `net:"position"`
	}
	type untagged struct{ Pos geom.Vec3 }
	for remedy, declare := range map[string]func(*afterimage.Schema){
		"another Name":       func(s *afterimage.Schema) { afterimage.Messages[Dot](s); afterimage.Requests[Dot, Dot](s) },
		"without the *":      func(s *afterimage.Schema) { afterimage.Entities[*Dot](s) },
		"wrap the bool":      func(s *afterimage.Schema) { afterimage.Requests[Dot, bool](s) },
		"multiply it":        func(s *afterimage.Schema) { afterimage.Entities[Dot](s, afterimage.EntityConfig{Interval: 100}) },
		"Y is no height":     func(s *afterimage.Schema) { afterimage.Entities[chip](s) },
		"seen from anywhere": func(s *afterimage.Schema) { afterimage.Entities[untagged](s) },
	} {
		var log strings.Builder
		schema := afterimage.NewSchema("mistakes", 20)
		declare(schema)
		_, err := afterimage.NewServer(schema, afterimage.ServerConfig{
			ViewRadius: 10, IgnoreHeight: true, Logger: slog.New(slog.NewTextHandler(&log, nil)),
		})
		if said := fmt.Sprint(err, &log); !strings.Contains(said, remedy) {
			t.Errorf("%q does not say %q", said, remedy)
		}
	}
}

func TestATableInAPredictionPanicsWithTheRemedy(t *testing.T) {
	defer func() { mentions(t, fmt.Errorf("%v", recover()), "In(step)") }()
	newGame[Dot](t, setup{}).kind.Table(new(afterimage.Step).Server())
}
