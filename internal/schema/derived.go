package schema

// Exact returns a copy of f in which nothing is rounded.
func (f *Field) Exact() *Field { return f.edited(func(f *Field) { f.Scale, f.Bits = nil, 0 }) }

// Unrestricted returns the type as another server of the same world receives it: every field, whenever it changes.
// Its owner's layout is the one to use, as that is exact if any client's is.
func (t *Type) Unrestricted() *Type {
	open := t.Struct().edited(func(f *Field) { f.Audience, f.Spawn, f.Unpredicted = ToEveryone, false, false })
	return &Type{Name: t.Name, Fields: open.Fields, Prediction: t.Prediction}
}

// Withheld returns a type whose strangers receive just what those of t get no updates of.
func (t *Type) Withheld() *Type {
	whole := t.Struct().edited(func(*Field) {})
	whole.withhold(false)
	return &Type{Name: t.Name, Fields: whole.Fields}
}

func (f *Field) withhold(withheld bool) {
	withheld = withheld || f.Spawn || !f.Audience.Includes(Stranger)
	f.Audience, f.Spawn, f.Role = ToEveryone, false, ""
	switch {
	case !f.Flattens() && !withheld:
		f.Audience = ToServer
	case !f.Flattens():
	case f.Elem != nil:
		f.Elem.withhold(withheld)
	default:
		for i := range f.Fields {
			f.Fields[i].withhold(withheld)
		}
	}
}

// edited returns a deep copy of f, with an edit made to it and to each of its fields and elements.
func (f *Field) edited(edit func(*Field)) *Field {
	out := *f
	edit(&out)
	if f.Elem != nil {
		out.Elem = f.Elem.edited(edit)
	}
	out.Fields = nil
	for i := range f.Fields {
		out.Fields = append(out.Fields, *f.Fields[i].edited(edit))
	}
	return &out
}
