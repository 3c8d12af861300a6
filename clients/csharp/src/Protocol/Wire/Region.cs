#nullable enable
using System;

namespace Afterimage
{
    /// <summary>Tells a client where it is in a world of several servers, and where it may soon be.</summary>
    internal sealed class RegionStatus
    {
        public readonly string Ticket, Room, Toward;
        public readonly string[] Servers;
        public readonly long Crossing;
        public readonly bool Stalled, Left;

        /// <summary>Whether this session follows on from the last, which the player left as agreed.</summary>
        public readonly bool Seamless;

        /// <summary>The room and the servers need no check: a bad one only fails to be dialled.</summary>
        public RegionStatus(byte[] message)
        {
            try
            {
                var json = Json.Parse(Util.ToText(message));
                (Ticket, Room, Toward, Servers) =
                    (json["ticket"].Text, json["room"].Text, json["toward"].Text, json["servers"].Texts);
                Crossing = json["crossing"].Whole(0, Wire.MaxFrame, "the crossing");
                (Stalled, Left, Seamless) = (json["stalled"].Flag, json["left"].Flag, json["seamless"].Flag);
            }
            catch (FormatException)
            {
                throw ProtocolException.Malformed("a region status is malformed");
            }
        }
    }
}
