package client_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/afterimage/afterimage/internal/client"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/registry"
)

func TestAnInputThatPacksSmallButIsLargeInMemoryIsRefused(t *testing.T) {
	element := schema.Field{Kind: schema.KindStruct, Fields: []schema.Field{{Name: "Bit", Kind: schema.KindBool, Max: 1}}}
	for i := range 100 {
		// A choice with no names takes no bits, and a string in memory.
		element.Fields = append(element.Fields, schema.Field{Name: fmt.Sprint("F", i), Kind: schema.KindChoice})
	}
	var inputs []*schema.Type
	for i := range 2 {
		array := schema.Field{Name: "Array", Kind: schema.KindArray, Len: 1000, Elem: &element}
		inputs = append(inputs, &schema.Type{Name: fmt.Sprint("I", i), Fields: []schema.Field{array}})
	}
	r, err := registry.FromDescription(&schema.Schema{TickRate: 20, Inputs: inputs})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := client.New(r, client.Config{}); err == nil || !strings.Contains(err.Error(), "in memory") {
		t.Errorf("got %v", err)
	}
}
