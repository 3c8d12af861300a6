package schema

import (
	"cmp"
	"fmt"
	"strconv"
)

// Difference names the first way in which two schemas differ, or returns "" if they are equal.
// Either may have been decoded from a peer's JSON: the answer is short and printable whatever they hold.
func Difference(server, client *Schema) string {
	server, client = orZero(server), orZero(client)
	return cmp.Or(
		differ("the game", server.Name, client.Name),
		differ("the tick rate", server.TickRate, client.TickRate),
		differ("the version", server.Version, client.Version),
		listDifference("table", server.Tables, client.Tables, func(t Table) string { return t.Name }, tableDifference),
		typesDifference("entity type", server.Entities, client.Entities),
		typesDifference("input type", server.Inputs, client.Inputs),
		namesDifference("channel", server.Channels, client.Channels),
		messagesDifference(server.Messages, client.Messages),
	)
}

func tableDifference(server, client Table) string {
	return namesDifference("entry", server.Entries, client.Entries)
}

func typesDifference(noun string, server, client []*Type) string {
	name := func(t *Type) string { return orZero(t).Name }
	return listDifference(noun, server, client, name, func(s, c *Type) string {
		if s == nil || c == nil {
			return differ("being described", s != nil, c != nil)
		}
		return cmp.Or(
			fieldsDifference(s.Fields, c.Fields, 0),
			differ("who predicts it", cmp.Or(s.Prediction, "nobody"), cmp.Or(c.Prediction, "nobody")),
			differ("the smoothing", s.Smoothing.Mode, c.Smoothing.Mode),
			differ("the longest extrapolation in seconds", s.Smoothing.CoastSeconds, c.Smoothing.CoastSeconds),
		)
	})
}

func fieldsDifference(server, client []Field, depth int) string {
	return listDifference("field", server, client, func(f Field) string { return f.Name }, func(s, c Field) string {
		return fieldDifference(&s, &c, depth)
	})
}

func fieldDifference(s, c *Field, depth int) string {
	if s == nil || c == nil {
		return differ("being described", s != nil, c != nil)
	}
	if depth > MaxDepth {
		return "it is nested too deeply"
	}
	return cmp.Or(
		differ("the kind", s.Kind, c.Kind),
		differ("the name", s.Name, c.Name),
		differ("the audience", cmp.Or(s.Audience, "everyone"), cmp.Or(c.Audience, "everyone")),
		differ("the audience", s.Audience, c.Audience),
		differ("spawn", s.Spawn, c.Spawn),
		differ("reliable", s.Reliable, c.Reliable),
		differ("press", s.Press, c.Press),
		differ("keep", s.Keep, c.Keep),
		differ("the default", s.Default, c.Default),
		differ("unpredicted", s.Unpredicted, c.Unpredicted),
		namesDifference("enum value", s.Names, c.Names),
		namesDifference("table", s.Tables, c.Tables),
		differ("being unsigned", s.Unsigned, c.Unsigned),
		differ("min", s.Min, c.Min),
		differ("max", s.Max, c.Max),
		floatDifference(s, c),
		differ("len", s.Len, c.Len),
		within("its keys", fieldDifference(s.Key, c.Key, depth+1)),
		within("its elements", fieldDifference(s.Elem, c.Elem, depth+1)),
		fieldsDifference(s.Fields, c.Fields, depth+1),
	)
}

func floatDifference(s, c *Field) string {
	sScale, cScale := orZero(s.Scale), orZero(c.Scale)
	return cmp.Or(
		differ("the number of components", s.Dims, c.Dims),
		differ("the float size", s.Precision, c.Precision),
		differ("being exact", s.Scale == nil && s.Bits == 0, c.Scale == nil && c.Bits == 0),
		differ("bits", s.Bits, c.Bits),
		differ("step", sScale.Step, cScale.Step),
		differ("min", sScale.Low, cScale.Low),
		differ("max", sScale.High, cScale.High),
		differ("the scale", *sScale, *cScale),
		differ("snap", s.Snap, c.Snap),
		differ("the role", s.Role, c.Role),
		differ("teleport", s.Teleport, c.Teleport),
		differ("threshold", s.Threshold, c.Threshold),
	)
}

func namesDifference(noun string, server, client []string) string {
	name := func(s string) string { return s }
	return listDifference(noun, server, client, name, func(_, _ string) string { return "" })
}

// listDifference compares two lists in order: the names, and then the contents of items with the same name.
func listDifference[T any](noun string, server, client []T, name func(T) string, contents func(s, c T) string) string {
	for i := range max(len(server), len(client)) {
		switch {
		case i == len(client):
			return fmt.Sprintf("%s %s is on the server but not on the client", noun, show(name(server[i])))
		case i == len(server):
			return fmt.Sprintf("%s %s is on the client but not on the server", noun, show(name(client[i])))
		case name(server[i]) != name(client[i]):
			return differ(noun+" "+strconv.Itoa(i+1), name(server[i]), name(client[i]))
		}
		if difference := contents(server[i], client[i]); difference != "" {
			return within(noun+" "+show(name(server[i])), difference)
		}
	}
	return ""
}

func differ[T comparable](what string, server, client T) string {
	if server == client {
		return ""
	}
	return fmt.Sprintf("%s is %s on the server but %s on the client", what, show(server), show(client))
}

func within(where, difference string) string {
	if difference == "" {
		return ""
	}
	return where + ": " + difference
}

// show cuts and quotes text, which may be a peer's and end up in a log.
func show(v any) string {
	switch v.(type) {
	case string, Kind, Audience, Role:
		return fmt.Sprintf("%.64q", v)
	}
	return fmt.Sprint(v)
}

func orZero[T any](p *T) *T {
	if p == nil {
		return new(T)
	}
	return p
}
