// Package sealed closes an interface to the types of this module and to structs that embed one, so that it can gain
// methods without breaking a game.
package sealed

// Interface is embedded in such an interface.
type Interface interface{ seal() any }

// Seal is embedded in each type that implements one.
type Seal struct{ core any }

// Around returns a Seal through which CoreOf finds core.
func Around(core any) Seal { return Seal{core} }

// CoreOf returns what Around was given, however deep a game has embedded it, or nil.
func CoreOf(sealed Interface) any { return sealed.seal() }

func (s Seal) seal() any { return s.core }
