#nullable enable

namespace Afterimage
{
    /// <summary>
    /// The field stream also carries these types of message, which take effect on arrival. Their numbers count on that
    /// stream alone.
    /// </summary>
    internal static class Control
    {
        /// <summary>
        /// From the server: pairs of a slot and what it now comes just before, which is a slot plus one, or 0 for the
        /// end.
        /// </summary>
        public const int OrderChanged = 2;

        /// <summary>
        /// From the server: names entities, and holds for each how many frames before its own that last changed.
        /// </summary>
        public const int Receipt = 3;

        /// <summary>These name entities of others.</summary>
        public const int StartPredicting = 0, StopPredicting = 1;

        /// <summary>Holds an entity type, whose entities the client wants to have in the server's order.</summary>
        public const int AskOrder = 2;

        /// <summary>Names entities, and has for its frame the tick after which to answer.</summary>
        public const int AskReceipt = 3;

        public const int Mispredicted = 4;

        /// <summary>Bounds the entities in one of these messages.</summary>
        public const int MaxItems = 64;

        /// <summary>Stands in a request for receipts where the number of an edited part would.</summary>
        public const int EditDestroys = 0;

        private const int MaxTextBytes = 128;

        /// <summary>Returns the body of a report, with a count of all corrections so far.</summary>
        public static byte[] Report(Misprediction wrong, long corrections)
        {
            Writer to = new Writer().Varint(corrections).Varint(wrong.Tick).Varint(wrong.Guessed ? 1 : 0);
            foreach (string text in new[] { wrong.Field, wrong.Predicted, wrong.Actual })
            {
                to.Bytes(Util.ToUtf8(text, MaxTextBytes));
            }
            return to.Finish();
        }
    }

    /// <summary>The first field in which a prediction was wrong.</summary>
    public sealed class Misprediction
    {
        internal Misprediction(Mismatch wrong, long tick, bool guessed) =>
            (Field, Predicted, Actual, Tick, Guessed) = (wrong.Field, wrong.Predicted, wrong.Actual, tick, guessed);

        /// <summary>
        /// A path such as "Ship.Guns[1].Ammo", or only the type if the entity was wrongly destroyed or asleep.
        /// </summary>
        public string Field { get; }

        /// <summary>The value that was predicted, as text.</summary>
        public string Predicted { get; }

        /// <summary>The server's value, as text.</summary>
        public string Actual { get; }

        /// <summary>The tick that was checked.</summary>
        public long Tick { get; }

        /// <summary>Whether the server had just run a tick without this client's input, or run a press late.</summary>
        public bool Guessed { get; }

        /// <summary>A line for a log.</summary>
        public override string ToString() => $"{Field} was {Actual} at tick {Tick}, and not {Predicted}";
    }
}
