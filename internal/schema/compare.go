package schema

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A client binds the server's description to its own structs, by name. This file says where that is sound.

// A Change is one way in which a client's schema differs from its server's.
type Change struct {
	// Path is as in "Ship.Guns.Ammo", or empty for the schema as a whole.
	Path   string `json:"path"`
	Detail string `json:"detail"`
	// Breaks is set if the two cannot play together.
	Breaks bool `json:"breaks,omitempty"`
}

func (c Change) String() string { return strings.TrimPrefix(c.Path+": "+c.Detail, ": ") }

// maxChanges bounds the changes that break, and apart from those the ones that are bridged. The rest are counted.
const maxChanges = 1000

// Compare lists the changes, those that break first. Either schema may be a peer's, and an invalid one is an error.
func Compare(server, client *Schema) ([]Change, error) {
	first := Difference(server, client)
	if first == "" {
		return nil, nil
	}
	if err := cmp.Or(InField("the server's schema", Validate(server)), InField("the client's schema", Validate(client))); err != nil {
		return nil, err
	}
	c := &comparison{excused: setOf(slices.Concat(server.Retired, client.Optional)), sentTables: map[string]bool{}}
	c.note("", true, differ("the game", server.Name, client.Name))
	c.note("", true, differ("the tick rate", server.TickRate, client.TickRate))
	c.note("", false, differ("the version", server.Version, client.Version))
	nameOf := func(t *Type) string { return t.Name }
	matchByName(c, "", server.Entities, client.Entities, nameOf, true, c.entity)
	matchByName(c, "", server.Inputs, client.Inputs, nameOf, true, func(path string, s, own *Type) {
		c.members(place{path: path, sent: true}, s.Fields, own.Fields)
	})
	c.messages(server, client)
	matchByName(c, "", server.Tables, client.Tables, func(t Table) string { return t.Name }, false, func(path string, s, own Table) {
		c.values(path, s.Entries, own.Entries, c.sentTables[s.Name])
	})
	if len(c.breaking.listed)+len(c.bridged.listed) == 0 {
		c.note("", false, first) // of order
	}
	return append(c.breaking.all(true), c.bridged.all(false)...), nil
}

// Refusal returns why a client with these changes cannot play, or nil. With exact set, any change is a reason.
func Refusal(changes []Change, exact bool) error {
	if len(changes) == 0 || !exact && !changes[0].Breaks {
		return nil
	}
	var texts []string
	for i, c := range changes {
		if i < 3 && (exact || c.Breaks) {
			texts = append(texts, c.String())
		}
	}
	return errors.New("the client's schema differs from the server's: " + strings.Join(texts, "; "))
}

type comparison struct {
	excused           map[string]bool
	sentTables        map[string]bool // those that the client chooses from
	breaking, bridged changeList
}

type changeList struct {
	listed  []Change
	omitted int
}

func (l *changeList) all(breaks bool) []Change {
	if l.omitted == 0 {
		return l.listed
	}
	return append(l.listed, Change{Detail: fmt.Sprintf("and %d more", l.omitted), Breaks: breaks})
}

func setOf(names []string) map[string]bool {
	set := map[string]bool{}
	for _, name := range names {
		set[name] = true
	}
	return set
}

func (c *comparison) note(path string, breaks bool, detail string) {
	list := &c.bridged
	if breaks {
		list = &c.breaking
	}
	switch {
	case detail == "":
	case len(list.listed) < maxChanges:
		list.listed = append(list.listed, Change{printable(path), detail, breaks})
	default:
		list.omitted++
	}
}

func join(path, name string) string {
	const longest = 512 // of the path that each member repeats
	if path == "" {
		return name
	}
	return path[:min(len(path), longest)] + "." + name
}

// matchByName calls both for each pair. With needed set, what only the client has must be retired or optional.
func matchByName[T any](c *comparison, path string, server, client []T, name func(T) string, needed bool, both func(string, T, T)) {
	own := map[string]T{}
	for _, item := range slices.Backward(client) {
		own[name(item)] = item
	}
	served := map[string]bool{}
	for _, item := range server {
		at := join(path, name(item))
		if match, found := own[name(item)]; !found {
			c.note(at, false, "only the server has it")
		} else if !served[name(item)] {
			both(at, item, match)
		}
		served[name(item)] = true
	}
	for _, item := range client {
		switch at := join(path, name(item)); {
		case served[name(item)]:
		case needed && !c.excused[at]:
			c.note(at, true, "only the client has it, and it is neither retired nor optional")
		default:
			c.note(at, false, "only the client has it")
		}
	}
}

func (c *comparison) entity(path string, s, own *Type) {
	narrower := own.Prediction != PredictedByNone && s.Prediction != own.Prediction && s.Prediction != PredictedByAll
	c.note(path, narrower, differ("who predicts it", cmp.Or(s.Prediction, "nobody"), cmp.Or(own.Prediction, "nobody")))
	c.note(path, false, differ("the smoothing", s.Smoothing, own.Smoothing))
	c.members(place{path: path}, s.Fields, own.Fields)
}

func (c *comparison) messages(server, client *Schema) {
	for _, m := range client.Messages {
		if m.Reply != nil {
			c.excused[m.Body.Name] = true // asking ends with an error
		}
	}
	matchByName(c, "", server.Messages, client.Messages, func(m Message) string { return m.Body.Name }, true, func(path string, s, own Message) {
		sent := own.Sender != ServerOnly
		c.note(path, sent && s.Sender == ServerOnly, differ("the sender", s.Sender, own.Sender))
		c.note(path, true, differ("being a request", s.Reply != nil, own.Reply != nil))
		c.note(path, false, cmp.Or(
			differ("the delivery", s.Delivery, own.Delivery), differ("the echo", s.Echo, own.Echo),
			differ("the channel", server.Channels[s.Channel], client.Channels[own.Channel]),
		))
		c.members(place{path: path, sent: sent}, s.Body.Fields, own.Body.Fields)
		if s.Reply != nil && own.Reply != nil {
			c.members(place{path: join(path, "reply")}, s.Reply.Fields, own.Reply.Fields)
		}
	})
}
