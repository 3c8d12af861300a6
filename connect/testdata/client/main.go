// Command client is linked by a test, and never run.
package main

import (
	"context"
	"fmt"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/connect"
)

func main() {
	fmt.Println(connect.Dial(context.Background(), "", afterimage.NewSchema("client", 30)))
}
