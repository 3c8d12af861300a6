package bind

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/quantize"
)

var (
	flagOptions = []string{
		"angle", "position", "velocity", "vector", "snap", "owner", "others", "team", "server", "spawn",
		"orientation", "parent",
		"reliable", "press", "keep", "unpredicted",
	}
	valueOptions = []string{"min", "max", "bits", "step", "teleport", "threshold", "enum", "table", "len", "default"}
)

// A tag holds the options of a field that are not used yet. Whatever remains in the end does not apply to it.
type tag map[string]string

func parseTag(text string) (tag, error) {
	t := tag{}
	for option := range strings.SplitSeq(text, ",") {
		name, value, hasValue := strings.Cut(option, "=")
		name, value = strings.TrimSpace(name), strings.TrimSpace(value)
		isFlag, takesValue := slices.Contains(flagOptions, name), slices.Contains(valueOptions, name)
		switch {
		case name == "" && !hasValue:
			continue
		case !isFlag && !takesValue:
			return nil, fmt.Errorf("unknown option %q; use %s, or %s=", name,
				strings.Join(flagOptions, ", "), strings.Join(valueOptions, "=, "))
		case isFlag && hasValue:
			return nil, fmt.Errorf("%s takes no value; write it alone", name)
		case takesValue && value == "":
			return nil, fmt.Errorf("%s needs a value; write %s=VALUE", name, name)
		case t.has(name):
			return nil, fmt.Errorf("%s is given twice; remove one", name)
		}
		t[name] = value
	}
	return t, nil
}

func (t tag) has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		_, ok := t[name]
		return ok
	})
}

func (t tag) take(name string) (value string, ok bool) {
	value, ok = t[name]
	delete(t, name)
	return value, ok
}

func (t tag) flag(name string) bool {
	_, ok := t.take(name)
	return ok
}

func (t tag) float(name string) (float64, error) {
	text, _ := t.take(name)
	v, err := strconv.ParseFloat(text, 64)
	if err != nil || !quantize.Finite(v) {
		return 0, fmt.Errorf("%s=%s is not a number; write one such as 0.5", name, text)
	}
	return v, nil
}

// defaultOf takes a number, true or false, or the name of an enum's value.
func (t tag) defaultOf(f *schema.Field) (float64, error) {
	names := f.Names
	if f.Kind == schema.KindBool {
		names = []string{"false", "true"}
	}
	if i := slices.Index(names, t["default"]); i >= 0 && f.Kind != schema.KindChoice {
		delete(t, "default")
		return float64(i), nil
	}
	return t.float("default")
}

func (t tag) bits(least int) (int, error) {
	text, _ := t.take("bits")
	bits, err := strconv.Atoi(text)
	if err != nil {
		return 0, fmt.Errorf("bits=%s is not a whole number; write one such as 10", text)
	}
	return bits, quantize.CheckBits(bits, least)
}

// list takes an option of the form a|b|c.
func (t tag) list(name string) ([]string, error) {
	text, _ := t.take(name)
	items := strings.Split(text, "|")
	for i := range items {
		items[i] = strings.TrimSpace(items[i])
		if items[i] == "" || slices.Contains(items[:i], items[i]) {
			return nil, fmt.Errorf("%s=%s has an empty or repeated name; list each name once", name, text)
		}
	}
	return items, nil
}

// length takes the outermost bound of len=a|b and leaves the rest to the elements. A fallback of 0 requires one.
func (t tag) length(fallback int) (int, error) {
	text, ok := t.take("len")
	if !ok && fallback == 0 {
		return 0, fmt.Errorf("a slice or map needs a bound; add len=N, or len=N|M to bound one inside another")
	}
	if !ok {
		return fallback, nil
	}
	outer, inner, nested := strings.Cut(text, "|")
	if nested {
		t["len"] = inner
	}
	n, err := strconv.ParseInt(outer, 10, 32)
	if err != nil || n < 1 {
		return 0, fmt.Errorf("len=%s is not a usable bound; write a whole number from 1, such as 16", text)
	}
	return int(n), nil
}

func (t tag) unused() string { return strings.Join(slices.Sorted(maps.Keys(t)), ", ") }
