// Against a world of real Go servers on loopback, each in a process of its own.

using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Linq;
using System.Threading;
using Halves;

namespace Afterimage.Tests
{
    internal static class WorldTests
    {
        public static void APlayerCrossesBordersAndItsNotesAndPressesComeOnceInOrder()
        {
            using var pacer = new Pacer("3s");
            Entry<Runner> own = pacer.Own;
            pacer.Speed = 1;
            pacer.Until(() => own.Value.Paces > 0);
            pacer.Settle(8);
            long corrections = pacer.Client.Stats.Corrections;
            Entity beacon = pacer.Client.View<Beacon>().First.Entity;
            (pacer.About, pacer.Comings, pacer.Interruptions) = (beacon, 0, 0);
            pacer.Until(() =>
                pacer.Heard.Where(note => !note.Pressed).Select(note => note.Process).ToList() is var servers
                && servers.Where((process, i) => i > 0 && process != servers[i - 1]).Count() >= 4);
            pacer.About = default;
            pacer.Until(() => pacer.Heard.Count >= pacer.Told + pacer.Pressed);
            Expect.Items(pacer.Heard.Where(note => !note.Pressed).Select(note => note.Number),
                string.Join(" ", Enumerable.Range(0, pacer.Told)));
            Expect.Items(pacer.Heard.Where(note => note.Pressed).Select(note => note.Number),
                string.Join(" ", Enumerable.Range(0, pacer.Pressed)));
            Expect.Items(pacer.Heard.Select(note => note.About).Distinct(), $"{beacon}");
            Expect.Equal((pacer.Comings, pacer.Interruptions, pacer.Own, pacer.Client.Stats.Corrections),
                (0, 0, own, corrections));
            pacer.Client.Tell(new Shout { Text = "hey" });
            pacer.Client.Update();
            Expect.Items(pacer.Client.Inbox<Shout>().Heard.Select(echo => echo.Text), "hey");
            pacer.Client.Update();
            Expect.Equal(pacer.Client.Inbox<Shout>().Heard.Count, 0);
        }

        public static void APlayerWhoseServerIsKilledCarriesOnAtAnother()
        {
            using var pacer = new Pacer("2s");
            Entry<Runner> own = pacer.Own;
            bool IsAtSecond() => pacer.Heard.LastOrDefault().Process == pacer.Second.Id;
            pacer.About = pacer.Client.View<Beacon>().First.Entity;
            // On a slow machine it can overshoot, so only where it has come to rest counts.
            for (pacer.Settle(30); !IsAtSecond(); pacer.Settle(30))
            {
                pacer.Speed = 1;
                pacer.Until(IsAtSecond);
                pacer.Speed = 0;
            }
            pacer.Interruptions = 0;
            pacer.Second.Dispose();
            pacer.Until(() => pacer.Interruptions > 0);
            var (told, pressed) = (pacer.Told, pacer.Pressed);
            bool Answered(bool kind, int least) =>
                pacer.Heard.Any(note => note.Pressed == kind && note.Number > least && note.Process == pacer.First.Id);
            pacer.Until(() =>
            {
                pacer.ForgetPress();
                return Answered(false, told) && Answered(true, pressed);
            });
            Expect.Equal((pacer.Own, pacer.Client.Interrupted), (own, false));
        }

        /// <summary>Plays the game in the server's world.go, and keeps count of all that it is shown.</summary>
        private sealed class Pacer : IDisposable
        {
            public readonly ServerProcess First, Second;
            public readonly List<Note> Heard = new();
            public readonly Client Client;

            /// <summary>
            /// While set, it tells a note in each frame and presses in each tick, all numbered, and about this.
            /// </summary>
            public Entity About;

            public sbyte Speed;
            public int Told, Pressed, Comings, Interruptions;
            private bool pressing;

            /// <summary>
            /// Starts two servers, of which the first embeds NATS, and joins at the second once each holds a region.
            /// </summary>
            public Pacer(string lease)
            {
                First = new ServerProcess($"-lease {lease}");
                Second = new ServerProcess($"-lease {lease} -nats {First.Read().Texts[1]}");
                string url = Second.Read().Texts[0] + "?account=7";
                Join(url).Dispose();
                Client = Join(url);
                Client.Inbox<Note>().Received += Heard.Add;
                Client.View<Runner>().Spawned += _ => Comings++;
                Client.View<Runner>().Despawned += _ => Comings++;
                Client.View<Beacon>().Spawned += _ => Comings++;
                Client.View<Beacon>().Despawned += _ => Comings++;
                Client.Predict((Step step, Entity _, ref Runner runner, Lever lever) =>
                {
                    runner.Paces += lever.Speed * ((int)step.Tick - runner.Tick);
                    runner.Tick = (int)step.Tick;
                    runner.Pos.X = Math.Min(runner.Paces % 48, 48 - runner.Paces % 48) - 12;
                    if (lever.Fire && !step.Replay) pressing = false;
                });
                Until(() => Client.View<Runner>() is { Count: 1, Owned: { Count: 1 } });
            }

            public Entry<Runner> Own => Client.View<Runner>().Owned[0];

            /// <summary>An interruption may lose a press, for which the next would wait for ever.</summary>
            public void ForgetPress() => pressing = false;

            public void Until(Func<bool> done) => SocketTests.Until(Client, () =>
            {
                if (Client.Interrupted) Interruptions++;
                return done();
            }, Frame);

            /// <summary>Waits for the server to have run a number of ticks with the present speed.</summary>
            public void Settle(int ticks)
            {
                var (entity, from) = (Own.Entity, Own.Value.Tick);
                Until(() => Client.View<Runner>().TryGetNewest(entity, out _, out long tick) && tick > from + ticks);
            }

            public void Dispose()
            {
                Client.Dispose();
                Second.Dispose();
                First.Dispose();
            }

            /// <summary>Tries again while no region runs yet, or one moves before the player has its ticket.</summary>
            private static Client Join(string url)
            {
                for (var waited = Stopwatch.StartNew(); ; Thread.Sleep(20))
                {
                    try
                    {
                        Client client = Client.ConnectAsync(url, GameSchema.Instance).Await();
                        SocketTests.Until(client, () =>
                            client.View<Beacon>().All.Select(each => each.Value.Process).Distinct().Count() == 2);
                        return client;
                    }
                    catch (AfterimageException error) when (waited.Elapsed.TotalSeconds < 90)
                    {
                        Expect.True(error is RefusedException { Status: 503 }
                            || error.Message.Contains("join again"), $"a join, got {error}");
                    }
                }
            }

            private void Frame()
            {
                bool fire = !About.IsNone && !pressing;
                pressing |= fire;
                Client.Outbox<Lever>()
                    .Set(new Lever { Speed = Speed, Fire = fire, Number = fire ? Pressed++ : 0, About = About });
                if (!About.IsNone) Client.Tell(new Note { Number = Told++, About = About });
            }
        }
    }
}
