#nullable enable
using System;

namespace Afterimage
{
    /// <summary>One way in which the server's schema differs from the client's.</summary>
    public sealed class Difference
    {
        internal Difference(string path, string detail) => (Path, Detail) = (path, detail);

        /// <summary>As in "Ship.Guns.Ammo", or empty for the schema as a whole.</summary>
        public string Path { get; }

        /// <summary>What differs there.</summary>
        public string Detail { get; }

        /// <summary>A line for a log.</summary>
        public override string ToString() => Path.Length > 0 ? $"{Path}: {Detail}" : Detail;
    }

    internal sealed class Welcome
    {
        public readonly Schema Schema;
        public readonly int SendRate, MaxDatagram;
        public readonly double ResumeSeconds;
        public readonly bool Region;
        public readonly Difference[] Differences;
        private const int Version = 4;

        /// <summary>Checks all of a welcome but its fields, which are checked as they are compiled.</summary>
        public Welcome(Json json)
        {
            Schema.Demand(json["protocol"].Exists, "it names no protocol version");
            if (json["protocol"].Number != Version)
            {
                string theirs = json["protocol"].Raw;
                throw new ProtocolException(
                    $"the server speaks protocol version {theirs} and the client version {Version}; "
                    + "update the older one");
            }
            Schema = new Schema(json["schema"]);
            SendRate = (int)json["sendRate"].Whole(1, Schema.TickRate, "the send rate");
            MaxDatagram = (int)json["maxDatagram"].Whole(512, Wire.MaxDatagram, "the datagram size");
            (ResumeSeconds, Region) = (json["resumeSeconds"].Number, json["region"].Flag);
            Differences = Array.ConvertAll(json["differences"].Items, each =>
                new Difference(each["path"].Text, each["detail"].Text));
        }

        /// <summary>
        /// Returns what a client sends to join, as JSON. Resume is a session's secret or a ticket, in base64.
        /// </summary>
        public static string Hello(Schema schema, bool exact, string? resume = null) =>
            $"{{\"protocol\":{Version},\"schema\":{schema.Raw}"
            + (exact ? ",\"exact\":true" : "") + (resume == null ? "" : ",\"resume\":" + Json.Quote(resume)) + "}";
    }
}
