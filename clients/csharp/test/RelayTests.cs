// What a player takes from server to server, against real Go servers of the two builds in the test server's relay.go.

using System;
using System.Collections.Concurrent;
using System.Collections.Generic;
using System.Diagnostics;
using System.Linq;
using System.Net.Http;
using System.Text.RegularExpressions;
using System.Threading;
using System.Threading.Tasks;
using Relay2;

namespace Afterimage.Tests
{
    internal static class RelayTests
    {
        public static void ACrossingKeepsEachStepOfAReliableFieldAndWhatIsDelegated()
        {
            using var first = new Relay(1);
            using var second = new Relay(1, first);
            using var player = new Player(first, 1);
            player.Cross(6);
            player.ExpectNothingLost();
            Expect.Items(player.Skips, "");
            Expect.True(player.Steps > 200, $"over 200 steps, got {player.Steps}");
        }

        public static void APlannedMoveToTheSameBuildCostsNothing() => MoveAsPlanned(1);

        public static void APlannedMoveToAnotherBuildCostsNothing() => MoveAsPlanned(2);

        public static void AnOlderGameCrossesBetweenBuildsAndLosesNothing() => CrossBetweenBuilds(1);

        public static void ANewerGameCrossesBetweenBuildsAndLosesNothing() => CrossBetweenBuilds(2);

        public static void AClientThatNoServerWillHaveEndsWithTheReason()
        {
            using var first = new Relay(1);
            using var second = new Relay(1, first);
            using var player = new Player(first, 1, new ClientOptions { ExactSchema = true });
            player.RestAt(second);
            player.About = default;
            using var third = new Relay(2, first);
            player.Wait(60);
            second.Process.Stop();
            var error = Expect.Throws<AfterimageException>(() => player.Until(() => false), "no other server took");
            Expect.True(Regex.IsMatch(error.Message, "refused.*(Comet|Meter)", RegexOptions.Singleline), error.Message);
            Expect.Equal(((RefusedException)error.InnerException).Status, 409);
        }

        private static void MoveAsPlanned(int build)
        {
            using var first = new Relay(1);
            using var second = new Relay(1, first);
            using var joins = new JoinLog();
            using var http = new HttpClient(joins, false);
            var open = new List<IConnection>();
            IConnection Keep(IConnection conn)
            {
                open.Add(conn);
                return conn;
            }
            using var player = new Player(first, 1, new ClientOptions { HttpClient = http, Wrap = Keep });
            player.RestAt(second);
            using var third = new Relay(build, first);
            player.Wait(60); // for the others to hear of it
            second.Process.Stop();
            player.Until(() => player.Server != second.Id);
            Expect.Equal(player.Server, third.Id);
            Expect.True(joins.Queries.Any(query => Regex.IsMatch(query, @"room=region-\d-next")), "a next room");
            Expect.Equal(player.Client.Differences.Count > 0, build == 2);
            player.ExpectNothingLost();

            // The session resumes in the region's own room.
            joins.Queries.Clear();
            open.ForEach(conn => conn.Dispose());
            int heard = player.Heard.Count;
            player.Client.Tell(new Note());
            player.Until(() => player.Heard.Count > heard);
            Expect.True(Regex.IsMatch(string.Concat(joins.Queries), @"^(\?room=region-\d)+$"), "the region's room");
        }

        private static void CrossBetweenBuilds(int build)
        {
            using var old = new Relay(1);
            using var updated = new Relay(2, old);
            using var player = new Player(old, build);
            var (client, meters) = (player.Client, player.Client.View<Meter>());
            var entries = meters.All.ToList();
            meters.Smoothing = Smoothing.Snap;
            var seen = new SortedSet<string>(StringComparer.Ordinal);
            player.OnFrame = () =>
            {
                bool atOld = client.Differences.Count > 0 == (build == 2);
                // Only the first build has shouts, so those that are held for a crossing to the second are dropped.
                if (build == 1 && atOld) client.Tell(new Relay1.Shout { Text = "hey" });
                if (client.Inbox<Note>().Heard.Count == 0) return;
                string labels = string.Concat(meters.All.Select(meter => meter.Value.Label));
                seen.Add($"{atOld}/{player.Server == old.Id}/{labels}");
            };
            player.Cross(6);
            player.ExpectNothingLost();
            Expect.Items(seen, "False/False/new True/True/");
            Expect.True(meters.All.SequenceEqual(entries), "the same entries");
            Expect.Equal((meters.Smoothing, client.Stats.MessagesDropped > 0), (Smoothing.Snap, build == 1));
            // The older game's notes have the default, and the newer game's keep what the older server lacks.
            var told = player.Heard.Where(note => !note.Pressed).Concat(player.Answers.Select(Player.NoteOf));
            Expect.Items(told.Where(note => note.Process == updated.Id).Select(note => note.Urgency).Distinct(),
                build == 1 ? "3" : "7");
        }

        /// <summary>A server of one build. The first of a world embeds NATS.</summary>
        private sealed class Relay : IDisposable
        {
            public readonly ServerProcess Process;
            public readonly string Url, Nats;

            public Relay(int build, Relay first = null)
            {
                Process = new ServerProcess($"-build {build} -lease 3s -nats \"{first?.Nats}\"");
                Json[] told = Process.Read().Items;
                (Url, Nats) = (told[0].Text, told[1].Text);
            }

            public int Id => Process.Id;

            public void Dispose() => Process.Dispose();
        }

        private sealed class JoinLog : DelegatingHandler
        {
            public readonly ConcurrentQueue<string> Queries = new();

            public JoinLog() : base(new HttpClientHandler()) { }

            protected override Task<HttpResponseMessage> SendAsync(
                HttpRequestMessage request, CancellationToken cancellationToken)
            {
                Queries.Enqueue(request.RequestUri.Query);
                return base.SendAsync(request, cancellationToken);
            }
        }

        /// <summary>
        /// Counts all that it is shown. It sends the structs of its own build, and reads into those of the second,
        /// which have every field.
        /// </summary>
        private sealed class Player : IDisposable
        {
            public readonly Client Client;
            public readonly List<Note> Heard = new();
            public readonly List<Task> Answers = new();

            /// <summary>Each change of a meter's count that was not one step up.</summary>
            public readonly List<int> Skips = new();

            /// <summary>
            /// While set, it tells a note in each frame, presses in each tick and asks now and then, all about this.
            /// </summary>
            public Entity About;

            public Action OnFrame;
            public int Steps;
            private readonly HashSet<string> faults = new();
            private readonly int build;
            private int told, pressed, laps;
            private sbyte speed;
            private bool pressing;

            /// <summary>Joins, and waits until each of two servers holds a region. Faults count from then on.</summary>
            public Player(Relay server, int build, ClientOptions options = null)
            {
                this.build = build;
                Client = Join(server.Url, build == 1 ? Relay1.GameSchema.Instance : GameSchema.Instance, options);
                Client.Inbox<Note>().Received += Heard.Add;
                var (runners, meters, kites) = (Watch<Runner>(), Watch<Meter>(), Watch<Kite>());
                meters.Changed += (_, before, after) =>
                {
                    if (after.Count == before.Count + 1) Steps++;
                    else if (after.Count != before.Count) Skips.Add(after.Count - before.Count);
                };
                Client.Predict((Step step, Entity _, ref Runner runner, Lever lever) =>
                {
                    runner.Paces += lever.Speed * ((int)step.Tick - runner.Tick);
                    runner.Tick = (int)step.Tick;
                    runner.Pos.X = Math.Min(runner.Paces % 48, 48 - runner.Paces % 48) - 12;
                    if (lever.Fire && !step.Replay) pressing = false;
                });
                Until(() => meters.All.Select(meter => meter.Value.Process).Distinct().Count() == 2);
                Until(() => kites.Delegated.Count > 0 && runners.Count > 0);
                Wait(30);
                faults.Clear();
                Skips.Clear();
                About = meters.First.Entity;
            }

            /// <summary>The process that last answered a note, or 0.</summary>
            public int Server => Heard.LastOrDefault().Process;

            public static Note NoteOf(Task answer)
            {
                if (answer is Task<Relay1.Note> older)
                {
                    return new Note { Number = older.Result.Number, About = older.Result.About };
                }
                Note2 reply = ((Task<Note2>)answer).Result;
                return new Note
                {
                    Number = reply.Number,
                    About = reply.About,
                    Process = reply.Process,
                    Urgency = reply.Urgency,
                };
            }

            public void Until(Func<bool> done) => SocketTests.Until(Client, () =>
            {
                Check();
                return done();
            }, Act);

            public void Wait(int ticks)
            {
                double end = Client.RenderTime + ticks;
                Until(() => Client.RenderTime > end);
            }

            public void Cross(int times)
            {
                speed = 1;
                Until(() => Server != 0);
                for (int i = 0; i < times; i++)
                {
                    int from = Server;
                    Until(() => Server != from);
                }
            }

            /// <summary>On a slow machine it can overshoot, so only where it has come to rest counts.</summary>
            public void RestAt(Relay server)
            {
                for (Wait(30); Server != server.Id; Wait(30))
                {
                    speed = 1;
                    Until(() => Server == server.Id);
                    speed = 0;
                }
            }

            /// <summary>
            /// Stops talking, and checks that all has come back once and in order, and that the server has the laps.
            /// </summary>
            public void ExpectNothingLost()
            {
                var (about, lapped, kites) = (About, laps, Client.View<Kite>());
                (About, speed) = (default, 0);
                Until(() => Heard.Count >= told + pressed && Answers.All(answer => answer.IsCompleted));
                Until(() => kites.TryGetNewest(kites.First.Entity, out Kite kite, out _) && kite.Laps >= lapped);
                static void ExpectInOrder(IEnumerable<Note> notes, int count) =>
                    Expect.Items(notes.Select(note => note.Number), string.Join(" ", Enumerable.Range(0, count)));
                ExpectInOrder(Heard.Where(note => !note.Pressed), told);
                ExpectInOrder(Heard.Where(note => note.Pressed), pressed);
                ExpectInOrder(Answers.Select(NoteOf), Answers.Count);
                Expect.Items(Heard.Concat(Answers.Select(NoteOf)).Select(note => note.About).Distinct(), $"{about}");
                Expect.Items(faults, "");
            }

            public void Dispose() => Client.Dispose();

            /// <summary>Tries again while no region takes players.</summary>
            private static Client Join(string url, Schema schema, ClientOptions options)
            {
                for (var waited = Stopwatch.StartNew(); ; Thread.Sleep(20))
                {
                    try
                    {
                        return Client.ConnectAsync(url, schema, options).Await();
                    }
                    catch (RefusedException error) when (error.Status == 503 && waited.Elapsed.TotalSeconds < 90) { }
                }
            }

            private static float Height(int laps) => laps % 500 / 100f;

            private View<T> Watch<T>() where T : struct, IEntityData
            {
                Client.View<T>().Spawned += _ => faults.Add($"a {typeof(T).Name} spawned");
                Client.View<T>().Despawned += _ => faults.Add($"a {typeof(T).Name} despawned");
                return Client.View<T>();
            }

            private void Act()
            {
                bool fire = !About.IsNone && !pressing;
                pressing |= fire;
                int number = fire ? pressed++ : 0;
                Client.Outbox<Lever>()
                    .Set(new Lever { Speed = speed, Fire = fire, Number = number, About = About, Boost = 1 });
                foreach (Entry<Kite> kite in Client.View<Kite>().Delegated)
                {
                    (kite.Value.Laps, kite.Value.Pos.Y) = (++laps, Height(laps));
                }
                if (About.IsNone) return;
                if (build == 1) Client.Tell(new Relay1.Note { Number = told++, About = About });
                else Client.Tell(new Note { Number = told++, About = About, Urgency = 7 });
                if (told % 5 != 0) return;
                TimeSpan never = Timeout.InfiniteTimeSpan;
                Answers.Add(build == 1
                    ? Client.AskAsync(new Relay1.Riddle { Number = Answers.Count, About = About }, never)
                    : Client.AskAsync(new Riddle { Number = Answers.Count, About = About, Urgency = 7 }, never));
            }

            private void Check()
            {
                Entry<Kite> kite = Client.View<Kite>().First;
                if (kite?.IsDelegated != true) faults.Add("the kite was lost");
                else if (kite.Value.Laps != laps || Math.Abs(kite.Value.Pos.Y - Height(laps)) > 0.01)
                {
                    faults.Add("the kite changed");
                }
                if (Client.View<Runner>().First?.Value.Tick <= Client.RenderTime) faults.Add("prediction stopped");
                if (Client.Interrupted) faults.Add("an interruption");
                OnFrame?.Invoke();
            }
        }
    }
}
