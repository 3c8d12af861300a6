package entropy

import "github.com/afterimage/afterimage/internal/wide"

//go:noescape
func wideFlag(p *Phrases, set *wide.Set, chance *wide.Column)

//go:noescape
func wideNear(p *Phrases, v, guess, spread *wide.Column, bells *bell)
