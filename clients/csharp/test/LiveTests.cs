// The conformance game, against a real Go server in virtual time.

using System;
using System.Collections.Generic;
using System.Linq;
using System.Threading;
using System.Threading.Tasks;
using Specimen;

namespace Afterimage.Tests
{
    internal static class LiveTests
    {
        public static void AChangingWorldArrivesWholeOverAnyLink()
        {
            foreach (var (seed, link) in new[] { (1, Network.Clean), (2, Network.Lossy), (3, Network.Lossy) })
            {
                using var net = Start($"-seed {seed}");
                var (medleys, shown) = (net.Client.View<Medley>(), new HashSet<Entry<Medley>>());
                medleys.Spawned += entry => Expect.True(shown.Add(entry) && entry.Value.Tag > 0, "one whole spawn");
                medleys.Despawned += entry => Expect.True(shown.Remove(entry) && entry.WasDestroyed, "one despawn");
                medleys.Changed += (_, was, now) => Expect.Within(now.Stage - was.Stage, 0, was.Secret == now.Secret
                    && was.Rumour == now.Rumour && was.Plan == now.Plan ? 1 : 99);
                net.Link = link;
                net.Client.Tell(new Order { Do = "stir" });
                net.Run(20);
                net.Client.Tell(new Order { Do = "calm" });
                net.Run(6);
                Truth.ExpectWorld(net.Client, net.Truth);
                Expect.True(shown.SetEquals(medleys.All.ToArray())
                    && net.Client.Loaded, "events that add up to the view");
                Expect.Near(net.Client.Stats.RoundTrip.TotalMilliseconds, link.Item1, 50);
                Expect.Near(net.Client.Stats.Loss, link.Item3, 0.1);
            }
        }

        public static void AGameThatFreezesCatchesUp()
        {
            using var net = Start();
            net.Client.Tell(new Order { Do = "stir" });
            net.Run(2);
            net.Seat.Frozen = true;
            net.Run(20);
            net.Seat.Frozen = false;
            net.Client.Tell(new Order { Do = "calm" });
            net.Run(5);
            Truth.ExpectWorld(net.Client, net.Truth);
        }

        public static void PredictionNeedsNoCorrectionUntilItIsDisturbed()
        {
            using var net = Start();
            var (ships, rockets, stick) =
                (net.Client.View<Ship>(), net.Client.View<Rocket>(), net.Client.Outbox<Stick>());
            var (events, causes) = (new List<string>(), new List<Misprediction>());
            PredictFlight(net.Client);
            rockets.Spawned += _ => events.Add("spawned");
            rockets.Despawned += _ => events.Add("despawned");
            net.Client.Mispredicted += causes.Add;
            stick.Set(default);
            net.Run(3);
            stick.Set(new Stick { X = 7, Fire = true });
            net.Run(2.0 / 30);
            Expect.True(ships.Owned[0].Value is { Shots: 1, Pos: { X: > 0 } }
                && rockets.Count == 1, "an answer well within a round trip");
            var random = new Random(1);
            net.Seat.OnInput = () => stick.Set(new Stick { X = (sbyte)random.Next(-9, 9) });
            net.Run(5);
            Expect.Items(events, "spawned despawned");
            Expect.Equal(net.Client.Stats.Corrections, 0);
            net.Client.Tell(new Order { Do = "shove" });
            net.Run(2);
            Expect.Items(causes.Select(cause => cause.Field), "Ship.Pos");
            Expect.Near(net.Client.Stats.CorrectedDistance, 1, 1e-3);
            Expect.Equal(ships.First.Value.Pos.Y, 1);
        }

        public static void NoPressIsLostOrRepeated()
        {
            using var net = Start();
            net.Link = Network.Lossy;
            net.Run(3);
            for (int i = 0; i < 40; i++)
            {
                net.Client.Outbox<Stick>().Set(new Stick { Fire = true });
                net.Client.Outbox<Stick>().Set(default);
                net.Run(0.1);
            }
            net.Run(2);
            Expect.Equal(net.Client.View<Ship>().First.Value.Shots, 40);
        }

        public static void MessagesComeOnceAndInOrder()
        {
            using var net = Start();
            var (heard, pings) = (new List<Parcel>(), 0);
            net.Link = Network.Lossy;
            net.Client.Inbox<Parcel>().Received += heard.Add;
            net.Seat.OnFrame = () => pings += net.Client.Inbox<Ping>().Heard.Count;
            net.Run(2);
            Entity ship = net.Client.View<Ship>().First.Entity;
            var when = new Timestamp(1_700_000_000_123_456_789);
            for (int i = 0; i < 50; i++)
            {
                var plain = new MedleyPlain
                {
                    Whole = i,
                    Data = new byte[50 * i],
                    Huge = ulong.MaxValue,
                    When =
                    when,
                    Mood = MedleyPlainMood.Cross
                };
                plain.Scores = new() { ["\U0001F680"] = 1, ["\uff5e"] = 2, [""] = 3 };
                plain.Links = new() { [3] = ship, [-3] = default };
                net.Client.Tell(new Parcel { Plain = plain });
                net.Client.Tell(new Ping());
                net.Run(0.1);
            }
            net.Run(5);
            Expect.Items(heard.Select(parcel => parcel.Plain.Whole), string.Join(" ", Enumerable.Range(0, 50)));
            MedleyPlain last = heard[^1].Plain;
            Expect.Equal((last.Data.Length, last.Huge, last.When, last.Mood),
                (2450, ulong.MaxValue, when, MedleyPlainMood.Cross));
            Expect.Equal((last.Scores["\uff5e"], last.Links[3], last.Links[-3], last.Text, last.Grid.Length),
                ((byte)2, ship, default, "", 20));
            Expect.Within(pings, 15, 49);
        }

        public static void AMessageThatDoesNotFitIsRefusedAndHarmsNothing()
        {
            using var net = Start("", new ClientOptions { MaxQueuedBytes = 4000 });
            void Refused(MedleyPlain plain, string why) =>
                Expect.Throws<ArgumentException>(() => net.Client.Tell(new Parcel { Plain = plain }), why);
            Refused(new() { Small = 6 }, "Parcel.Plain.Small is not from -5 to 5");
            Refused(new() { Colour = "mauve" }, "Colour is not in its enum");
            Refused(new() { Mood = (MedleyPlainMood)2 }, "Mood is not from 0 to 1");
            Refused(new() { Text = new string('é', 21) }, "Text is longer than 40 bytes");
            Refused(new() { Pair = new sbyte[3] }, "Pair is longer than 2");
            Refused(new() { Items = new MedleyPlainItemsItem[4] }, "Items is longer than 3");
            Expect.Throws<ArgumentException>(() =>
                net.Client.Tell(new Parcel { Floats = new() { Single = float.NaN } }), "not a finite number");
            var large = new Parcel { Plain = new() { Data = new byte[3000] } };
            net.Client.Tell(large);
            Expect.Throws<InvalidOperationException>(() => net.Client.Tell(large), "queue of messages is full");
            int heard = 0;
            net.Client.Inbox<Parcel>().Received += _ => heard++;
            net.Run(2);
            Expect.Equal(heard, 1);
        }

        public static void ARequestEndsInOneOfFiveWays()
        {
            using var net = Start();
            using var cancel = new CancellationTokenSource();
            Task<Total> sum = net.Client.AskAsync(new Sum { A = 2, B = 3 }), negative =
                net.Client.AskAsync(new Sum { A = -1 });
            var cancelled = net.Client.AskAsync(new Sum(), cancel.Token);
            async Task<int> ThreadAfter() => (await sum).Value * 0 + Environment.CurrentManagedThreadId;
            var thread = ThreadAfter();
            cancel.Cancel();
            net.Run(2);
            Expect.Equal((sum.Await().Value, thread.Await(), cancelled.IsCanceled),
                (5, Environment.CurrentManagedThreadId, true));
            Expect.Throws<RequestException>(() => negative.Await(), "that is negative");
            net.Link.Loss = 1;
            Task<Total> late = net.Client.AskAsync(new Sum(), TimeSpan.FromSeconds(1)), open =
                net.Client.AskAsync(new Sum());
            net.Run(1.2);
            Expect.True(late.IsCompleted && !open.IsCompleted, "only one overdue");
            Expect.Throws<TimeoutException>(() => late.Await(), "Sum request timed out");
            net.Client.Dispose();
            Expect.True(open.IsCompleted && net.Seat.Disposed && !net.Client.Update(), "an end");
            Expect.Throws<DisconnectException>(() => open.Await(), "the client left");
        }

        public static void TheLastMessagesComeBeforeTheReason()
        {
            using var net = Start();
            var events = new List<string>();
            net.Client.Inbox<Parcel>().Received += _ => events.Add("parcel");
            net.Client.Disconnected += error => events.Add(((DisconnectException)error).Reason);
            net.Run(1);
            net.Client.Tell(new Parcel());
            net.Client.Tell(new Order { Do = "kick" });
            net.Run(4);
            Expect.Items(events, "parcel as ordered");
            Expect.Throws<InvalidOperationException>(() => net.Client.Tell(new Ping()), "as ordered");
        }

        public static void ADelegatedEntityIsSentCorrectedAndReclaimed()
        {
            using var net = Start();
            var cursors = net.Client.View<Cursor>();
            net.Run(2);
            Entry<Cursor> cursor = cursors.Delegated[0];
            (cursor.Value.Pos, cursor.Value.Note) = (new Vec2(20, 3), "here");
            net.Run(1);
            Expect.True(cursors.TryGetNewest(cursor.Entity, out Cursor served, out _), "a sample");
            Expect.Equal((served.Pos, served.Note), (new Vec2(20, 3), "here"));
            cursor.Value.Pos.X = 80;
            net.Run(1);
            Expect.Equal(cursor.Value.Pos.X, 50);
            net.Client.Tell(new Order { Do = "reclaim" });
            net.Run(1);
            Expect.True(cursors.Delegated.Count == 0 && !cursor.IsDelegated && cursor.IsOwned, "the grant to end");
        }

        public static void ALargeValueArrivesAndChanges()
        {
            using var net = Start();
            net.Client.Tell(new Order { Do = "large board" });
            net.Run(2);
            var sums = net.Seat.Watch(() =>
                net.Client.View<Board>().First.Value.Tiles.AsSpan().ToArray().Count(tile => tile != 0));
            net.Run(0.5);
            Expect.Equal(net.Client.View<Board>().First.Value.Tiles.Length, 250_000);
            Expect.Near(sums[^1] - sums[0], 15, 2);
        }

        public static void APlaybackDrawsThePastAgain()
        {
            using var net = Start("", new ClientOptions { PlaybackWindow = TimeSpan.FromSeconds(3) });
            var drawn = new Dictionary<double, Vec3>();
            net.Client.Tell(new Order { Do = "ride" });
            net.Run(2);
            Entry<Walker> rider = net.Client.View<Walker>().All.Single(entry => !entry.Value.Parent.IsNone);
            net.Seat.OnFrame = () => drawn[net.Client.RenderTime] = rider.Transform.Pos;
            net.Run(4);
            Playback playback = net.Client.Playback(TimeSpan.FromSeconds(2));
            int frames = 0;
            for (; playback.Update(Util.Duration(frames * Network.FrameMs)); frames++)
            {
                var live = drawn.OrderBy(each => Math.Abs(each.Key - playback.RenderTime)).First();
                double apart = playback.View<Walker>().Get(rider.Entity).Transform.Pos.Distance(live.Value);
                Expect.Within(apart, 0, 0.02 + 0.5 * Math.Abs(live.Key - playback.RenderTime));
            }
            Expect.Within(frames, 120, 130);
            playback.View<Walker>().Smoothing = Smoothing.Snap;
            Expect.True(net.Client.View<Walker>().Smoothing != Smoothing.Snap, "the live view to keep its smoothing");
            Expect.Throws<ArgumentOutOfRangeException>(() =>
                net.Client.Playback(TimeSpan.FromSeconds(4)), "PlaybackWindow");
        }

        public static void AHandlersErrorLosesNoEventAndAStepsEndsTheConnection()
        {
            using var net = Start();
            int cursors = 0;
            net.Client.View<Ship>().Spawned += _ => net.Client.Update();
            net.Client.View<Cursor>().Spawned += _ => cursors++;
            Expect.Throws<InvalidOperationException>(() => net.Run(2), "from within Update");
            net.Run(2);
            Expect.Equal((cursors, net.Client.Error), (1, null));
            Step kept = null;
            net.Client.PredictWorld(step => kept = step);
            net.Run(1);
            Expect.Throws<InvalidOperationException>(() => kept.Destroy(default), "only while its step runs");
            var open = net.Client.AskAsync(new Sum());
            net.Client.PredictWorld(_ => throw new FormatException("the game's own"));
            Expect.Throws<FormatException>(() => net.Run(1), "the game's own");
            Expect.True(net.Seat.Disposed && open.IsFaulted && !net.Client.Update(), "an end");
        }

        public static void AHandlerThatThrowsKeepsNoOtherFromTheSameEvent()
        {
            using var net = Start();
            var (ships, seen) = (net.Client.View<Ship>(), 0);
            void Removed(Entry<Ship> ship) => seen += 10;
            ships.Spawned += _ => throw new FormatException("the first");
            ships.Spawned += Removed;
            ships.Spawned += _ => seen++;
            ships.Spawned -= Removed;
            Expect.Throws<FormatException>(() => net.Run(2), "the first");
            Expect.Equal(seen, 1);
        }

        public static void AStepsErrorIsThrownEvenIfItIsOfTheLibrarysType()
        {
            using var net = Start();
            net.Run(2);
            net.Client.PredictWorld(_ => throw new AfterimageException("a secret"));
            Expect.Throws<AfterimageException>(() => net.Seat.Update(net.Seat.Now + 100), "a secret");
            Expect.True(!Util.ToText(net.Seat.Sent.Span).Contains("secret"), "the server not to be told the text");
        }

        public static void TheDelayMayBeFixedOrNone()
        {
            using var net = Start("", new ClientOptions { Delay = TimeSpan.FromMilliseconds(300) });
            net.Client.Tell(new Order { Do = "ride" });
            net.Run(4);
            Expect.Near(net.Client.Stats.Delay.TotalMilliseconds, 300, 10);
            net.Client.Present = true;
            net.Run(4);
            Expect.Near(net.Client.Stats.Delay.TotalMilliseconds, 0, 10);
            Expect.Throws<ArgumentOutOfRangeException>(() =>
                net.Client.Delay = TimeSpan.FromSeconds(-1), "not be negative");
        }

        /// <summary>Predicts ships and rockets as the conformance game's fly does.</summary>
        internal static void PredictFlight(Client client)
        {
            client.View<Rocket>().Simulate();
            client.PredictWorld(step =>
            {
                foreach (var rocket in step.Entities<Rocket>().Simulated)
                {
                    rocket.Value.Pos += rocket.Value.Vel * step.Dt;
                }
            });
            client.Predict((Step step, Entity entity, ref Ship ship, Stick stick) =>
            {
                ship.Pos.X += (float)(stick.X * step.Dt);
                if (!stick.Fire) return;
                ship.Shots++;
                step.Entities<Rocket>().Spawn(entity, new Rocket { Pos = ship.Pos, Vel = new Vec3(0, 0, 7) });
            });
            client.PredictWorld(step =>
            {
                foreach (var rocket in step.Entities<Rocket>().Simulated)
                {
                    if (rocket.Value.Pos.Z > 10) step.Destroy(rocket.Entity);
                }
            });
        }

        internal static Network Start(string args = "", ClientOptions options = null) =>
            new(args, options, GameSchema.Instance);
    }
}
