using System;
using System.IO;
using System.IO.Compression;
using System.Linq;
using Specimen;

namespace Afterimage.Tests
{
    internal static class DamageTests
    {
        /// <summary>
        /// What one packet of at most 1,200 bytes may cost. The largest value of the schema, a Board, takes 2 MB.
        /// </summary>
        private const long MostBytes = 32 << 20;

        /// <summary>
        /// A packet that is refused ends a session, so most go to a young one, which is cheap to start again.
        /// </summary>
        public static void AHundredThousandPacketsAreDecodedOrRefused()
        {
            var context = Contexts.Of(GoldenTests.Golden["welcome"]);
            var random = new Random(1);
            int damaged = 0, refused = 0;
            while (damaged < 100_000)
            {
                var replica = new Replica(context.Welcome, context.Types, context.Cadence, MostBytes);
                int intact = random.Next(100) == 0 ? random.Next(GoldenTests.Down.Length) : random.Next(3);
                try
                {
                    for (int i = 0; i < GoldenTests.Down.Length; i++)
                    {
                        var (at, data) = GoldenTests.Down[i];
                        long before = GC.GetAllocatedBytesForCurrentThread();
                        if (i >= intact) damaged++;
                        replica.Receive(i < intact ? data : Damage(data, random), at);
                        Expect.Within(GC.GetAllocatedBytesForCurrentThread() - before, 0, MostBytes);
                    }
                }
                catch (AfterimageException)
                {
                    refused++;
                }
            }
            Expect.Within(refused, 1000, damaged - 1000, "packets of both fates:");
        }

        public static void AWholeClientDrawsWhatIsDecodedOrEndsWithAReason()
        {
            var random = new Random(2);
            int ended = 0;
            for (int round = 0; round < 300; round++)
            {
                Seat seat = GoldenTests.Replay(new ClientOptions { MaxStateBytes = MostBytes });
                for (int i = random.Next(seat.Down.Count); i < seat.Down.Count; i += 1 + random.Next(20))
                {
                    seat.Down[i] = (seat.Down[i].At, Damage(seat.Down[i].Data, random));
                }
                LiveTests.PredictFlight(seat.Client);
                seat.Client.View<Medley>().Changed += (_, _, _) => { };
                seat.Client.View<Walker>();
                seat.Client.Inbox<Parcel>();
                while (seat.Down.Count > 0 && seat.Update(seat.Now + 150)) seat.Sent.Clear();
                Expect.True(seat.Client.Error is null or ProtocolException or DisconnectException,
                    $"a clean end, got {seat.Client.Error}");
                if (seat.Client.Error != null && seat.Disposed) ended++;
            }
            Expect.Within(ended, 50, 300);
        }

        public static void ADamagedWelcomeIsUsedOrRefused()
        {
            var random = new Random(3);
            string welcome = GoldenTests.Golden["welcome"].Raw;
            string[] values = { "0", "-1", "1e300", "134217728", "null", "[]", "{}", "\"map\"", "\"array\"",
                "\"rotation\"", "true", "[" };
            var places = System.Text.RegularExpressions.Regex.Matches(welcome, "(?<=:)(\"[^\"]*\"|[-0-9.a-z]+)");
            int refused = 0;
            for (int i = 0; i < 1500; i++)
            {
                var place = places[random.Next(places.Count)];
                try
                {
                    _ = new Seat(welcome.Remove(place.Index, place.Length)
                        .Insert(place.Index, values[random.Next(values.Length)]), GameSchema.Instance);
                }
                catch (ProtocolException)
                {
                    refused++;
                }
            }
            Expect.Within(refused, 500, 1499);
            Expect.Throws<ProtocolException>(() =>
                _ = new Seat(new string('[', 100_000), GameSchema.Instance), "welcome is not valid");
            Expect.Throws<ProtocolException>(() =>
                _ = new Seat("{\"protocol\":3}", GameSchema.Instance), "update the older one");
        }

        public static void StateAndInflatedDataAreBounded()
        {
            Seat seat = GoldenTests.Replay(new ClientOptions { MaxStateBytes = 20_000 });
            Expect.True(!seat.Update(5000)
                && seat.Client.Error.Message.Contains("MaxStateBytes"), "an end that names the limit");
            var bomb = new MemoryStream();
            using (var deflater = new DeflateStream(bomb, CompressionMode.Compress)) deflater.Write(new byte[1 << 24]);
            long before = GC.GetAllocatedBytesForCurrentThread();
            Expect.Throws<ProtocolException>(() => Deflate.Inflate(bomb.ToArray(), 10_000), "past the limit");
            Expect.Within(GC.GetAllocatedBytesForCurrentThread() - before, 0, 1 << 20);
        }

        /// <summary>Returns a copy that differs: by flipped bits, by noise, or in length.</summary>
        internal static byte[] Damage(byte[] packet, Random random)
        {
            byte[] copy = packet.ToArray();
            int at = random.Next(copy.Length), way = random.Next(5);
            if (way == 0) return copy[..at];
            if (way == 1) Array.Resize(ref copy, copy.Length + 1 + random.Next(20));
            if (way <= 2) random.NextBytes(copy.AsSpan(at));
            copy[at] = (byte)(packet[at] ^ (1 << random.Next(8)));
            return copy;
        }
    }
}
