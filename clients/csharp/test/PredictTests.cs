// Predicted changes to the world, in the server's yard.go, and changes of hands, in its feel.go.

using System;
using System.Collections.Generic;
using System.Linq;
using Feel;
using Yard;

namespace Afterimage.Tests
{
    internal static class PredictTests
    {
        /// <summary>Two ticks, which is less than a round trip.</summary>
        private const double AtOnce = 2.0 / 30;

        public static void AChangeToAnotherEntityShowsAtOnceAndIsUndoneOnlyIfRefused()
        {
            foreach (var (link, refused) in new[] { (Network.Clean, false), (Network.Clean, true),
                (Network.Lossy, false), (Network.Lossy, true) })
            {
                using var net = StartYard(link, refused);
                var (item, changes) = (Tagged(net, 2), new List<string>());
                var taken = net.Seat.Watch(() => item.Value.Taken);
                net.Client.View<Item>().Changed += (_, was, now) => changes.Add($"{was.Taken}>{now.Taken}");
                Press(net, "take", item.Entity);
                Expect.True(item.Value.Taken && Self(net).Value.Coins == 1, "the item taken at once");
                net.Run(3);
                Expect.Items(taken, refused ? "False True False" : "False True");
                Expect.Items(changes, refused ? "False>True True>False" : "False>True");
                if (link == Network.Clean) Expect.Equal(net.Client.Stats.Corrections > 0, refused);
            }
        }

        public static void ChangesToASliceAddUp()
        {
            foreach (bool refused in new[] { false, true })
            {
                using var net = StartYard(Network.Clean, refused);
                var item = Tagged(net, 2);
                var depths = net.Seat.Watch(() => item.Value.Tiles[2]);
                Press(net, "dig", item.Entity);
                Press(net, "dig", item.Entity);
                net.Run(2);
                Expect.Items(depths.Take(3), "0 1 2");
                Expect.Items(item.Value.Tiles, refused ? "0 0 0 0" : "0 0 2 0");
                Expect.Equal(net.Client.Stats.Misprediction?.Field, refused ? "Item.Tiles[2]" : null);
            }
        }

        public static void ADestroyedEntityComesBackAsTheSameOnlyIfThatIsRefused()
        {
            foreach (bool refused in new[] { false, true })
            {
                using var net = StartYard(Network.Clean, refused);
                var (items, item, events) = (net.Client.View<Item>(), Tagged(net, 2), new List<string>());
                items.Despawned += entry => events.Add($"destroyed:{entry == item && entry.WasDestroyed}");
                items.Spawned += entry => events.Add($"spawned:{entry == item}");
                Press(net, "destroy", item.Entity);
                Expect.Equal((items.Get(item.Entity), items.Count), (null, 1));
                net.Run(3);
                Expect.Items(events, refused ? "destroyed:True spawned:True" : "destroyed:True");
                Expect.Equal(net.Client.Stats.Misprediction?.Predicted, refused ? "destroyed" : null);
            }
        }

        public static void AnItemIsCarriedAtOnceAndStaysWhereItIsDropped()
        {
            foreach (string verb in new[] { "carry", "claim" })
            {
                using var net = StartYard(Network.Clean, false);
                var (item, hero) = (Tagged(net, 2), Self(net));
                var parents = net.Seat.Watch(() => item.Value.Parent);
                if (verb == "claim") net.Client.View<Item>().Simulate();
                Press(net, verb, item.Entity);
                Expect.Equal((item.Value.Parent, item.Transform.Pos.X), (hero.Entity, 2));
                net.Run(1);
                net.Seat.OnFrame += () => Expect.Near(item.Transform.Pos.X - hero.Value.Pos.X, 2, 0.05);
                net.Client.Outbox<Act>().Set(new Act { Speed = 3 });
                net.Run(1);
                net.Client.Outbox<Act>().Set(default);
                net.Run(1);
                Press(net, verb == "claim" ? "abandon" : "drop", item.Entity);
                net.Run(2);
                Expect.Items(parents, $"0 {hero.Entity} 0");
                Expect.Near(item.Value.Pos.X, 5, 0.15);
                Expect.Equal(net.Client.Stats.Corrections, 0);
            }
        }

        public static void AnothersEntityIsPredictedSleepsAndLosesNoReliableChange()
        {
            using var net = StartYard(Network.Clean, false);
            var (crates, steps) = (net.Client.View<Crate>(), new List<int>());
            var crate = crates.All.Single(entry => entry.Value.Tag == 2);
            crates.Changed += (_, was, now) => steps.Add(now.Stage - was.Stage);
            net.Client.Tell(new Cue { Do = "stage" });
            crates.Simulate(entry => entry == crate);
            net.Run(2);
            Press(net, "push", crate.Entity);
            Expect.Within(crate.Value.Pos.X, 2.3, 5);
            net.Run(2);
            Expect.Equal(net.Client.Stats.Corrections, 0);
            foreach (bool chosen in new[] { true, false, true })
            {
                crates.Simulate(_ => chosen);
                net.Run(2);
            }
            Expect.Near(crate.Value.Pos.X, 9, 0.01);
            Expect.True(steps.Count > 150 && steps.All(step => step is 0 or 1), "each change of the reliable field");
        }

        public static void TheServerRewindsToAPictureWithEveryFieldThatAStepChanged()
        {
            using var net = StartYard(Network.Clean, false);
            Press(net, "paint", net.Client.View<Item>().All.First(item => item.Value.Tag == 2).Entity);
            net.Run(0.015);
            Press(net, "drop", default);
            net.Run(1);
            Expect.Equal(net.Truth["Seen"].Text, "true true");
        }

        public static void AReplyWaitsForAllThatItsHandlerSpawned()
        {
            using var net = StartYard(Network.Clean, false);
            var reply = net.Client.AskAsync(new Order { Count = 300 });
            var shown = net.Seat.Watch(() => reply.IsCompleted ? net.Client.View<Crate>().All.Count : 0);
            net.Run(8);
            Expect.Equal((reply.Result.Count, string.Join(" ", shown)), ((short)300, "0 302"));
        }

        public static void ThresholdsAndUnpredictedFieldsCauseNoCorrection()
        {
            using var net = StartYard(Network.Clean, false);
            net.Seat.OnFrame = () => Expect.True(Self(net).Value.Clock > 0, "the server's clock");
            net.Client.Tell(new Cue { Do = "warm" });
            net.Run(1.5);
            Expect.Equal(net.Client.Stats.Corrections, 0);
            net.Client.Tell(new Cue { Do = "reload" });
            net.Run(1.5);
            Misprediction wrong = net.Client.Stats.Misprediction;
            Expect.Equal((wrong.Field, wrong.Predicted, wrong.Actual), ("Hero.Guns[1].Ammo", "0", "6"));
            Expect.Equal((net.Truth["Stats"]["Misprediction"]["Field"].Text, (int)Self(net).Value.Guns[1].Ammo),
                (wrong.Field, 6));
        }

        public static void TheGamesOwnFieldsAndItsPhysicsGoBackWithAReplay()
        {
            using var net = StartYard(Network.Clean, false);
            var physics = new Counter();
            long offset = -1;
            net.Client.PredictWorld(step =>
            {
                physics.Count++;
                foreach (var hero in step.Entities<Hero>().Simulated)
                {
                    if (offset < 0) offset = step.Tick - hero.Value.Steps;
                    Expect.Equal((step.Tick - hero.Value.Steps++, physics.Count), (offset, hero.Value.Steps));
                }
            }, physics);
            net.Run(1);
            net.Client.Tell(new Cue { Do = "shove" });
            net.Run(1);
            Expect.True(net.Client.Stats.Corrections == 1 && physics.Count > 50, "a replay");
        }

        public static void ABallNeverBacksUpOrLeapsAsItChangesHands()
        {
            const double Stride = 10 * Network.FrameMs / 1000;
            foreach (var (scene, roundTrip) in new[] { ("ball", 100), ("ball", 250), ("relay", 100), ("relay", 250),
                ("ferry", 100) })
            {
                using var net = Network.Scene(scene, Feel.GameSchema.Instance);
                net.Link.RoundTrip = roundTrip;
                foreach (Seat seat in net.Seats)
                {
                    seat.Client.Outbox<Pad>().Set(default);
                    seat.Client.Predict((Step step, Entity _, ref Body body, Pad _) =>
                        body.Pos.X += (float)(10 * step.Dt));
                    seat.OnInput = () =>
                    {
                        foreach (var body in seat.Client.View<Body>().Delegated) body.Value.Pos.X += (float)Stride;
                    };
                }
                net.Run(2);
                var screens = net.Seats.Select(seat =>
                    seat.Strides(() => seat.Client.View<Body>().First.Transform.Pos.X)).ToList();
                net.Run(16);
                foreach (List<double> strides in screens)
                {
                    strides.ForEach(stride => Expect.Within(stride, -0.011, 5 * Stride, $"{scene} at {roundTrip} ms"));
                    Expect.Near(strides[^1], Stride, 0.05);
                }
            }
        }

        public static void SteadyMotionIsSmoothUnderLossAndStopsInSilence()
        {
            using var net = Network.Scene("walk", Feel.GameSchema.Instance);
            net.Link = Network.Lossy;
            net.Run(5);
            var strides = net.Seat.Strides(() => net.Client.View<Cart>().First.Value.Pos.X);
            net.Run(10);
            strides.ForEach(stride => Expect.Near(stride * 60 / 5, 1, 0.25));
            net.Link.Loss = 1;
            net.Run(2);
            Expect.True(strides[^1] == 0 && strides.Min() > -0.011, "a stop, with no step back");
        }

        private static Entry<Item> Tagged(Network net, int tag) =>
            net.Client.View<Item>().All.Single(entry => entry.Value.Tag == tag);

        private static Entry<Hero> Self(Network net) => net.Client.View<Hero>().Owned[0];

        private static void Press(Network net, string verb, Entity target)
        {
            net.Client.Outbox<Act>().Set(new Act { Do = verb, Target = target, Press = true });
            net.Run(AtOnce);
        }

        private static Network StartYard((double, double, double) link, bool refusing)
        {
            var net = Network.Scene("yard", Yard.GameSchema.Instance);
            net.Link = link;
            net.Client.View<Hero>().Simulate();
            net.Client.PredictWorld(StepYard);
            foreach (Seat seat in net.Seats) seat.Client.Outbox<Act>().Set(default);
            if (refusing) net.Client.Tell(new Cue { Do = "refuse" });
            net.Run(4);
            return net;
        }

        private static void StepYard(Step step)
        {
            foreach (var hero in step.Entities<Hero>().Simulated)
            {
                Act act = step.Input<Act>(hero.Entity);
                hero.Value.Pos += new Vec3(act.Speed, 0, 0) * step.Dt;
                hero.Value.Clock = -1; // never shown, since the field is unpredicted
                if (act.Press) Perform(step, hero, act);
            }
            foreach (var entry in step.Entities<Crate>().Simulated)
            {
                ref Crate crate = ref entry.Value;
                crate.Pos += new Vec3(crate.Speed, 0, 0) * step.Dt;
                crate.Speed = (sbyte)Math.Max(crate.Speed - 1, 0);
                crate.Turns++;
                if (crate.Speed == 0) step.Sleep(entry.Entity);
            }
        }

        private static void Perform(Step step, Entry<Hero> hero, Act act)
        {
            Entry<Item> item = step.Entities<Item>().Get(act.Target);
            if (act.Do == "dig" && item != null) item.Value.Tiles[2]++;
            if (act.Do == "take" && item?.Value.Taken == false)
            {
                (item.Value.Taken, hero.Value.Coins) = (true, (short)(hero.Value.Coins + 1));
            }
            if (act.Do == "paint")
            {
                var paint = item.Value.Paint;
                foreach (sbyte[] cells in new[] { paint.A, paint.B, paint.C, paint.D, paint.E }) Array.Fill(cells, (sbyte)1);
                item.Value.Taken = true;
            }
            if (act.Do == "push") step.Entities<Crate>().Get(act.Target).Value.Speed = 20;
            if (act.Do == "destroy") step.Destroy(act.Target);
            if (act.Do is "carry" or "claim")
            {
                Expect.True(step.TryAttach(act.Target, hero.Entity, out string problem), problem);
            }
            if (act.Do is "drop" or "abandon") step.Detach(act.Target);
        }

        private sealed class Counter : IPhysics
        {
            public long Count;
            private readonly Dictionary<long, long> saved = new();

            public void Save(long tick) => saved[tick] = Count;

            public void Restore(long tick) => Count = saved.GetValueOrDefault(tick);
        }
    }
}
