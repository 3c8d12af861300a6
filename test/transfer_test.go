package test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/afterimage/afterimage"
)

type payment struct{ Coins int }

func newBank(t *testing.T) (*game[Dot], afterimage.TransferType[payment], setup) {
	var payments afterimage.TransferType[payment]
	s := setup{declare: func(s *afterimage.Schema) { payments = afterimage.Transfers[payment](s) }}
	return newGame[Dot](t, s), payments, s
}

func TestTransfersWaitUntilTheyAreTakenAndReturnIfNeedBe(t *testing.T) {
	g, payments, s := newBank(t)
	a, b, gone, lost := g.Spawn(Dot{}), g.Spawn(Dot{}), g.Spawn(Dot{}), g.Spawn(Dot{})
	for coins, between := range [][2]afterimage.Entity{{a, b}, {a, gone}, {lost, gone}, {0, a}} {
		check(t, payments.Send(g.Server, between[0], between[1], payment{coins}))
	}
	equal(t, "in the same tick", len(slices.Collect(payments.Received(g.Server))), 0)
	g.Destroy(gone)
	g.Destroy(lost)
	check(t, g.network.Run(second))
	var got []afterimage.Transfer[payment]
	for first := range payments.Received(g.Server) {
		got = append(got, first)
		break
	}

	next := loaded[Dot](t, s, written(t, g.Save()))
	check(t, next.network.Tick())
	got = slices.AppendSeq(slices.AppendSeq(got, payments.Received(next.Server)), payments.Received(next.Server))
	want := []afterimage.Transfer[payment]{
		{Value: payment{0}, From: a, To: b}, {Value: payment{1}, From: a, To: a, Returned: true},
		{Value: payment{2}, From: lost, Returned: true}, {Value: payment{3}, To: a},
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %+v, not %+v", got, want)
	}
}

func TestATransferThatCannotBeMadeIsRefused(t *testing.T) {
	g, payments, _ := newBank(t)
	e, gone := g.Spawn(Dot{}), g.Spawn(Dot{})
	g.Destroy(gone)
	for cause, err := range map[string]error{
		"recipient": payments.Send(g.Server, e, gone, payment{}), "must come from": payments.Send(g.Server, gone, e, payment{}),
	} {
		if !strings.Contains(fmt.Sprint(err), cause) {
			t.Errorf("got %v, not %q", err, cause)
		}
	}
	var err error
	for sent := 0; err == nil && sent < 1e6; sent++ {
		err = payments.Send(g.Server, e, e, payment{})
	}
	if !errors.Is(err, afterimage.ErrQueueFull) {
		t.Errorf("transfers that nobody takes ended with %v", err)
	}

	twice := afterimage.NewSchema("twice", 20)
	afterimage.Transfers[payment](twice)
	afterimage.Transfers[payment](twice)
	if _, err := afterimage.NewServer(twice, afterimage.ServerConfig{}); !strings.Contains(fmt.Sprint(err), "Name of its own") {
		t.Errorf("two types of one name gave %v", err)
	}
}

func TestTheWorldWideFormsWorkOnALoneServer(t *testing.T) {
	var news afterimage.MessageType[payment]
	g := newGame[Dot](t, setup{declare: func(s *afterimage.Schema) { news = afterimage.Messages[payment](s) }})
	inside, outside, heard := g.join(), g.join(), map[*player[Dot]][]payment{}
	inside.Peer().SetZones("guild")
	for _, p := range []*player[Dot]{inside, outside} {
		p.OnFrame = func() { heard[p] = slices.AppendSeq(heard[p], news.Heard(p.Client)) }
	}
	check(t, errors.Join(news.Send(g.Everyone().WorldWide(), payment{1}), news.Send(g.InZone("guild").WorldWide(), payment{2})))
	score, _ := g.Get(g.WorldSingle())
	score.Tag = 7
	check(t, g.network.Settle())
	if !slices.Equal(heard[inside], []payment{{1}, {2}}) || !slices.Equal(heard[outside], []payment{{1}}) || g.Single().Tag != 7 {
		t.Errorf("they heard %v and %v, and the score is %v", heard[inside], heard[outside], g.Single())
	}
}
