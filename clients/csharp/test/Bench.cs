using System;
using System.Collections.Generic;
using System.Linq;
using Crowd;

namespace Afterimage.Tests
{
    /// <summary>
    /// Times frames with over 5,000 moving entities. The server's process runs a Go client on the same crowd, and the
    /// two take turns tick by tick.
    /// </summary>
    internal static class Bench
    {
        private const double MostRatio = 1.5;

        public static int Run()
        {
            var (own, go, moved, bytes) = Measure(300, 600);
            Console.WriteLine(
                $"{moved} entities move in a frame, "
                + $"which takes {own:F3} ms in C# and {go:F3} ms in Go: {own / go:F2} times");
            Console.WriteLine($"{bytes} bytes allocated in 1200 frames");
            return own <= MostRatio * go && bytes == 0 ? 0 : 1;
        }

        /// <summary>
        /// Returns each client's median time for a frame, how many entities move in one, and all that the C# client
        /// allocated.
        /// </summary>
        internal static (double Own, double Go, int Moved, long Bytes) Measure(int warmupTicks, int ticks)
        {
            using var net = new Network("-crowd 7000", null, GameSchema.Instance);
            var (view, meter, moved, changes) = (net.Client.View<Pedestrian>(), new FrameMeter(net.Seat), 0, 0);
            view.Changed += (_, _, _) => changes++;
            meter.Work = () =>
            {
                foreach (var entry in view.Moved) moved += entry.Value.Health <= 100 ? 1 : 0;
            };
            for (int i = 0; i < warmupTicks; i++) net.Run(1.0 / 30);
            var (own, go) = (new List<double>(), new List<double>());
            (meter.Bytes, moved) = (0, 0);
            for (int i = 0; i < ticks; i++)
            {
                meter.Millis = 0;
                net.Run(1.0 / 30);
                own.Add(meter.Millis / 2);
                go.Add(net.Truth["millis"].Number / 2);
            }
            Expect.True(changes > 0, "fields that change");
            return (own.OrderBy(ms => ms).ElementAt(ticks / 2), go.OrderBy(ms => ms).ElementAt(ticks / 2),
                moved / ticks / 2, meter.Bytes);
        }
    }

    /// <summary>
    /// Adds up the time and the memory of a seat's frames, with some work of the game's after each update.
    /// </summary>
    internal sealed class FrameMeter
    {
        public Action Work;
        public double Millis;
        public long Bytes;

        public FrameMeter(Seat seat)
        {
            var (began, before) = (0.0, 0L);
            seat.OnInput += () => (before, began) = (GC.GetAllocatedBytesForCurrentThread(), Util.Now());
            seat.OnFrame += () =>
            {
                Work?.Invoke();
                Millis += Util.Now() - began;
                Bytes += GC.GetAllocatedBytesForCurrentThread() - before;
            };
        }
    }

    internal static class AllocationTests
    {
        public static void AFrameOfFiveThousandMovingEntitiesAllocatesNothing()
        {
            var (_, _, moved, bytes) = Bench.Measure(150, 60);
            Expect.Within(moved, 5000, 7000);
            Expect.Equal(bytes, 0);
        }

        public static void InputsPredictionAndDelegationAllocateNothing()
        {
            using var net = LiveTests.Start();
            var (meter, frames) = (new FrameMeter(net.Seat), 0);
            LiveTests.PredictFlight(net.Client);
            meter.Work = () =>
            {
                net.Client.Outbox<Specimen.Stick>().Set(new Specimen.Stick { X = (sbyte)(frames++ % 20) });
                foreach (var cursor in net.Client.View<Specimen.Cursor>().Delegated) cursor.Value.Pos.Y = frames;
            };
            net.Client.Tell(new Specimen.Order { Do = "ride" });
            net.Run(10);
            meter.Bytes = 0;
            net.Run(10);
            Expect.Equal(meter.Bytes, 0);
        }
    }
}
