package fixed_test

import (
	"fmt"

	"github.com/afterimage/afterimage/fixed"
)

func Example() {
	way := fixed.Vec2{X: fixed.Int(3), Y: fixed.Int(4)}
	fmt.Println(way.Length().Round(), way.Scale(fixed.Ratio(1, 2)).X.Float())
	// Output: 5 1.5
}

func ExampleRand() {
	dice := fixed.Rand{State: 7}
	saved := dice // it is plain state, so a rollback restores it with the rest
	fmt.Println(dice.IntN(1000) == saved.IntN(1000))
	// Output: true
}
