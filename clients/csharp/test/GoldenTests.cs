// The files in internal/tools/conformance/testdata, which the Go side writes and every client must pass.

using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Security.Cryptography;
using System.Text;
using Specimen;

namespace Afterimage.Tests
{
    internal static class GoldenTests
    {
        internal static readonly Json Golden = Load("golden");

        internal static readonly (double At, byte[] Data)[] Down =
            Array.ConvertAll(Golden["down"].Items, each => (each["ms"].Number, each["data"].Base64()));

        public static void EachPacketDecodesAndIsAcknowledgedAsInGo()
        {
            var context = Contexts.Of(Golden["welcome"]);
            var lines = new Lines();
            var replica = new Replica(context.Welcome, context.Types, context.Cadence, long.MaxValue)
            {
                Listener =
                lines
            };
            using var hash = SHA256.Create();
            foreach (Json packet in Golden["down"].Items)
            {
                double at = packet["ms"].Number;
                replica.Receive(packet["data"].Base64(), at);
                replica.Messages.Drain(lines.Letter);
                string digest = Expect.Hex(hash.ComputeHash(Encoding.UTF8.GetBytes(lines.Text)))[..8];
                Expect.Equal(digest, packet["digest"].Text, $"at {at} ms, for\n{lines.Text}");
                Expect.Equal(Convert.ToBase64String(replica.Packets.Ack(at)), packet["ack"].Text);
                lines.Text = "";
            }
        }

        public static void ThePacketsAddUpToTheServersWorld()
        {
            Seat seat = Replay();
            seat.Client.View<Medley>();
            for (double now = 0; now < Down[^1].At + 1500; now += 50) seat.Update(now);
            Truth.ExpectWorld(seat.Client, Golden["truth"]);
        }

        public static void ThePacketsDrawAsInGoToWithinAStep()
        {
            var (seat, drawn) = (Replay(), Load("pictures"));
            var (medleys, walkers, steps) = (seat.Client.View<Medley>(), seat.Client.View<Walker>(), drawn["steps"]);
            static double Apart(object value, Json want, int sign = 1) =>
                Truth.Components(value).Select((v, i) => Math.Abs(v - sign * want.Items[i].Number)).Max();
            double now = 0;
            foreach (Json picture in drawn["pictures"].Items)
            {
                for (; now <= picture["ms"].Number; now += drawn["frameMs"].Number) seat.Update(now);
                var seen = medleys.All.Select(e =>
                    (e.Value.Tag, e.Value.Pos, e.Value.Floats.Rot, e.Value.Floats.Yaw, e.Value.Stage))
                    .Concat(walkers.All.Select(e =>
                        (e.Value.Tag, e.Transform.Pos, e.Transform.Rot, e.Value.Yaw, Stage: (ushort)0)))
                    .OrderBy(figure => figure.Tag).ToList();
                Json[] figures = picture["figures"].Items;
                Expect.Items(seen.Select(f => $"{f.Tag}:{f.Stage}"),
                    string.Join(" ", figures.Select(f => $"{f["tag"].Raw}:{f["stage"].Raw}")));
                foreach (var (got, want) in seen.Zip(figures, (got, want) => (got, want)))
                {
                    string where = $"{got.Tag} at {picture["ms"].Raw} ms";
                    Expect.Within(Apart(got.Pos, want["pos"]), 0, steps["pos"].Number, where);
                    Expect.Within(Math.Min(Apart(got.Rot, want["rot"]), Apart(got.Rot, want["rot"], -1)), 0,
                        steps["rot"].Number, where);
                    Expect.Near(Quat.AngleDiff(got.Yaw, (float)want["yaw"].Number), 0, steps["yaw"].Number, where);
                }
            }
            Expect.True(drawn["pictures"].Items.Length > 50, "many pictures");
        }

        public static void AValueOfEveryKindUnpacksAndPacksAsInGo()
        {
            Schema schema = new Welcome(Golden["welcome"]).Schema;
            var type = new MessageType(0, schema.Messages[0], schema);
            Value value = type.Body.Zero();
            type.Body.Unpack(Golden["packed"].Base64(), value, 0);
            Parcel parcel = type.Load<Parcel>(value);
            Truth.ExpectValue(parcel, Golden["parcel"], "Parcel", _ => 0);
            var packed = new Writer();
            type.Body.Write(packed, type.Store(parcel), 0, true);
            Expect.Equal(Convert.ToBase64String(packed.Span), Golden["packed"].Text);
        }

        public static void EachSectionOfAClientsPacketsIsWrittenAsInGo()
        {
            var packets = new List<byte[]>();
            var uplink = new Uplink(512, 20, packet => packets.Add(packet.Finish()));
            var sender = new MessageSender(4, uplink);
            NetID[] id = { new(300, 9) };
            Input pressed = InputOf(1000, 995.3, 7.3, new byte[] { 1, 2 }, id[0], default);
            byte[] packed = Golden["packed"].Base64();
            uplink.Begin(new byte[] { 44, 1, 7, 1, 5 }, true);
            uplink.Session(Util.ToUtf8("sixteen bytes ok"));
            uplink.Press(1, 255, 0, pressed, new() { (300, new Vec3(1.5f, -0.1f, 1e9f)) });
            uplink.Inputs(1, new[] { pressed, InputOf(999, 1000, 0, new byte[] { 3 }) });
            uplink.State(id[0], 12, 130, 0,
                Uplink.PackState(new Writer(), new[] { -1, 1 << 30 }, new[] { Util.ToUtf8("blob").ToArray() }).Span);
            sender.Out[3].Push(
                Wire.WriteMessage(Wire.FirstMessage + 1, 200, id, packed.Concat(packed).Concat(packed).ToArray()));
            var wrong = new Misprediction(new Mismatch("Ship.Pos", "{1 0 0}", "{1 1 0}"), 990, true);
            sender.Out[Streams.Fields].Push(Wire.WriteMessage(Control.AskReceipt, 0, id, default, 1000));
            sender.Out[Streams.Fields].Push(
                Wire.WriteMessage(Control.Mispredicted, 0, Array.Empty<NetID>(), Control.Report(wrong, 3)));
            sender.Unreliable.Enqueue(Wire.WriteMessage(Wire.FirstMessage + 1, 200, id, new byte[] { 42 }));
            sender.Send(0);
            uplink.Flush(true);
            packets.Add(Uplink.Disconnect("adiós"));
            Expect.Items(
                packets.Select(packet => Convert.ToBase64String(packet)), string.Join(" ", Golden["up"].Texts));
        }

        public static void RunsOfInputsAreCodedAsInGo()
        {
            var packets = new List<string>();
            var uplink = new Uplink(512, 20, packet => packets.Add(Convert.ToBase64String(packet.Span)));
            static Input Parse(Json input) => InputOf(
                (long)input["tick"].Number, input["view"].Number, input["lead"].Number, input["packed"].Base64(),
                Array.ConvertAll(input["refs"].Items, id =>
                    new NetID((int)id["slot"].Number, (long)id["born"].Number)));
            foreach (Json run in Golden["runs"].Items)
            {
                uplink.Begin(new byte[4], false);
                uplink.Inputs(0, Array.ConvertAll(run["inputs"].Items, Parse));
                uplink.Flush();
            }
            Expect.True(packets.Count > 0, "some runs");
            Expect.Items(packets, string.Join(" ", Golden["runs"].Items.Select(run => run["packet"].Text)));
        }

        /// <summary>Returns a client to which the golden packets are on their way.</summary>
        internal static Seat Replay(ClientOptions options = null)
        {
            var seat = new Seat(Golden["welcome"].Raw, GameSchema.Instance, options);
            seat.Down.AddRange(Down);
            return seat;
        }

        private static Json Load(string name) =>
            Json.Parse(File.ReadAllText($"../../internal/tools/conformance/testdata/{name}.json"));

        private static Input InputOf(long tick, double view, double lead, byte[] packed, params NetID[] refs)
        {
            var input = new Input { Tick = tick, View = view, Lead = lead };
            input.Packed.Raw(packed);
            input.Refs.AddRange(refs);
            return input;
        }

        /// <summary>Writes the lines of the digester in golden_test.go.</summary>
        private sealed class Lines : IListener
        {
            public string Text = "";

            public void Sampled(Appearance source, long frame)
            {
                int index = source.Search(frame);
                var (header, extras) = (source.Samples[index].Header, source.Samples[index].Extras);
                Write(
                    "sample", source.Slot, source.Born, frame, source.Type.Index, header.Viewer,
                        Math.Max(header.OldestBaseline, source.Born),
                    source.Samples[index].Onset, header.Delegated,
                        List(source.Rows.Skip(index * source.Width).Take(header.Layout.Lanes.Length + 1)),
                    List(extras.Blobs.Select(blob => Expect.Hex(blob.Bytes()))), Expect.Hex(extras.Initial),
                        List(extras.Refs));
            }

            public void Departed(Appearance source) =>
                Write("departure", source.Slot, source.Born, source.Left, source.Destroyed);

            public bool Letter(Received message)
            {
                string refs = List(message.Refs.Select(id => $"{{{id.Slot} {id.Born}}}"));
                Write("letter", message.Stream, message.Type, message.Frame, message.Deflated, refs,
                    Expect.Hex(message.Body));
                return true;
            }

            private static string List<T>(IEnumerable<T> items) => $"[{string.Join(" ", items)}]";

            private void Write(params object[] words) => Text += string.Join(" ", words).ToLowerInvariant() + "\n";
        }
    }
}
