//go:build !amd64

package entropy

import "github.com/afterimage/afterimage/internal/wide"

// These leave every member to a Phrase.

func wideFlag(*Phrases, *wide.Set, *wide.Column)         {}
func wideNear(_ *Phrases, _, _, _ *wide.Column, _ *bell) {}
