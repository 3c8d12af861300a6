// A client of another version than the server's tanks.go. Its schema is testdata/Older.json.

using System;
using System.IO;
using System.Linq;
using Older;

namespace Afterimage.Tests
{
    internal static class VersionTests
    {
        public static void WhatOnlyTheClientHasIsEmpty()
        {
            using var net = Start("predicted tank");
            int steps = 0;
            net.Client.View<Mine>().Simulate(_ => true);
            net.Client.Predict((Step step, Entity entity, ref Tank tank, Horn horn) =>
            {
                Expect.True(!horn.Honk && step.Entities<Mine>().Spawn(entity, default).IsNone
                    && !step.Entities<Mine>().All.MoveNext(), "nothing");
                steps++;
            });
            net.Client.Outbox<Horn>().Set(new Horn { Honk = true });
            net.Run(2);
            Tank tank = net.Client.View<Tank>().First.Value;
            Expect.Equal(
                (steps > 0, net.Client.View<Mine>().Count, net.Client.Inbox<Taunt>().Heard.Count), (true, 0, 0));
            Expect.Equal((tank.Fuel, tank.Name, tank.Tracks.Length), (0, "", 2));
            Expect.Equal((tank.Gear, tank.Paint, tank.Coins, tank.Score), (TankGear.High, "blue", 5, 6));
            Expect.Throws<InvalidOperationException>(() =>
                net.Client.Tell(new Taunt()), "server's version of the game has no Taunt");
            Expect.Throws<InvalidOperationException>(() => net.Client.AskAsync(new Bribe()), "has no Bribe");
            Expect.Throws<InvalidOperationException>(() =>
                net.Client.View<Specimen.Ship>(), "no entity type called Ship; it has Body");
            Expect.Throws<InvalidOperationException>(() => net.Client.View<Feel.Tank>(), "has a view already");
        }

        public static void FieldsThatTheClientLacksCauseNoCorrection()
        {
            using var net = Start("predicted tank");
            int steps = 0;
            net.Client.Predict((Step _, Entity _, ref Tank tank, Horn _) =>
            {
                tank.Slots = new[] { new TankSlotsItem { Count = 1 } };
                steps++;
            });
            net.Run(3);
            Expect.Equal((steps > 30, net.Client.Stats.Corrections), (true, 0));
        }

        public static void ADelegatedEntityKeepsWhatTheClientCannotExpress()
        {
            using var net = Start("delegated tank");
            net.Run(1);
            ref Tank tank = ref net.Client.View<Tank>().Delegated[0].Value;
            (tank.Gear, tank.Paint, tank.Gun.Ammo, tank.Slots[0].Count) = (TankGear.Back, "pink", 30, 2);
            net.Run(1);
            Feel.Tank served = net.Seats[1].Client.View<Feel.Tank>().First.Value;
            Expect.Equal((served.Heat, served.Gear, served.Paint), (9, Feel.TankGear.High, "blue"));
            Expect.Items(new[] { served.Gun.Ammo, served.Gun.Marks[0], served.Gun.Sight.Zoom, served.Slots[0].Count,
                served.Slots[0].Wear }, "30 3 4 1 7");
            tank.Gear = TankGear.Low;
            net.Run(1);
            Expect.Equal(net.Seats[1].Client.View<Feel.Tank>().First.Value.Gear, Feel.TankGear.Low);
        }

        public static void AMessageHasDefaultsForWhatTheClientLacks()
        {
            var served = Schema.Parse(File.ReadAllText("test/testdata/Newer.json"));
            var type = new MessageType(0, served.Messages[0], served);
            var packed = new Writer();
            type.Body.Write(packed, type.Store(new Taunt { Line = 3, Words = new TauntWordsItem[1] }), 0, true);
            Value value = type.Body.Zero();
            type.Body.Unpack(packed.Span, value, 0);
            Newer.Taunt read = type.Load<Newer.Taunt>(value);
            Expect.Equal(((int)read.Line, read.Zoom, (int)read.Floor, (int)read.Words[0].Pitch), (3, 2f, 5, 2));
        }

        public static void AValueIsConvertedBetweenVersionsByName()
        {
            var (older, newer) = (GameSchema.Instance, Newer.GameSchema.Instance);
            MessageType from = new(0, older.Messages[0], older), to = new(0, newer.Messages[0], newer);
            TauntWordsItem[] words = { default, new() { Word = 1 } };
            Value given = from.Store(new Taunt { Line = 3, Words = words });
            Value value = FieldBinder.Defaults(to.Body);
            Conversion.Copy(from.Body, given, to.Body, value, FieldBinder.Pass.StoreMessage);
            Newer.Taunt read = to.Load<Newer.Taunt>(value);
            Expect.Equal(((int)read.Line, read.Zoom, (int)read.Floor), (3, 2f, 5));
            Expect.Items(read.Words.Select(word => $"{word.Word}/{word.Pitch}"), "0/2 1/2");
        }

        public static void AnEntityKeepsWhatItsConversionCannotExpress()
        {
            var (from, to) = (TankOf(GameSchema.Instance), TankOf(Feel.GameSchema.Instance));
            Feel.Tank Convert(Tank tank)
            {
                Value given = from.Zero(), value = to.Zero();
                var served = new Feel.Tank { Heat = 9, Gear = Feel.TankGear.High, Paint = "blue" };
                ((IData)served).Bind(new FieldBinder(to).Begin(value, 0, FieldBinder.Pass.Store));
                ((IData)tank).Bind(new FieldBinder(from).Begin(given, 0, FieldBinder.Pass.Store));
                Conversion.Copy(from, given, to, value, FieldBinder.Pass.Store);
                IData read = default(Feel.Tank);
                read.Bind(new FieldBinder(to).Begin(value, 0, FieldBinder.Pass.Load));
                return (Feel.Tank)read;
            }
            Feel.Tank kept = Convert(new Tank { Gear = TankGear.Back, Paint = "pink", Gun = new() { Ammo = 30 } });
            Expect.Equal((kept.Heat, kept.Gear, kept.Paint, (int)kept.Gun.Ammo), (9, Feel.TankGear.High, "blue", 30));
            Expect.Equal(Convert(new Tank { Gear = TankGear.Low }).Gear, Feel.TankGear.Low);
        }

        public static void TypesWithAwkwardNamesBindAllTheSame()
        {
            Schema schema = Newer.GameSchema.Instance;
            var type = new MessageType(1, schema.Messages[1], schema);
            var sent = new Newer.GameSchema_
            {
                Class = true,
                GameSchema__ = 4,
                ToString_ = Newer.GameSchema_ToString_.X1st,
                A___b = new[] { new[] { "x" } }
            };
            Newer.GameSchema_ read = type.Load<Newer.GameSchema_>(type.Store(sent));
            Expect.Equal(
                (read.Class, (int)read.GameSchema__, read.ToString_, read.A___b[0][0]), (true, 4, sent.ToString_, "x"));
        }

        public static void DelegatedEntitiesTakeTurnsAtThePacketLimit()
        {
            using var net = Network.Scene("canvases", Feel.GameSchema.Instance);
            int strokes = 0;
            net.Run(3);
            Expect.Equal(net.Client.Stats.UpdatesDeferred, 0);
            net.Seat.OnInput = () =>
            {
                strokes++;
                foreach (var canvas in net.Client.View<Feel.Canvas>().Delegated) canvas.Value.Strokes = strokes;
            };
            net.Run(4);
            var seen = net.Seats[1].Client.View<Feel.Canvas>().All.ToArray();
            Expect.True(seen.Length == 150 && net.Client.Stats.UpdatesDeferred > 0, "turns");
            Expect.Within(seen.Max(canvas => strokes - canvas.Value.Strokes), 0, 59);
        }

        private static StructCodec TankOf(Schema schema) =>
            Bind.Compile(schema.Entities.Single(type => type.Name == "Tank"), schema);

        private static Network Start(string scene) =>
            Network.Scene(scene, GameSchema.Instance, null, Feel.GameSchema.Instance);
    }
}
