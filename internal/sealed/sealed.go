// Package sealed closes an interface to the types of this module and to structs that embed one, so that it can gain
// methods without breaking a game.
package sealed

// Interface is embedded in such an interface.
type Interface interface{ seal() }

// Seal is embedded in each type that implements one.
type Seal struct{}

func (Seal) seal() {}
