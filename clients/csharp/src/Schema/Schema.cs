// A game's types, as the JSON of the server's welcome describes them (see docs/protocol.md). Nothing in a description
// is trusted before it is checked: here, and field by field in Bind. What is wrong with one is a FormatException.

#nullable enable
using System;
using System.Collections.Generic;
using System.Diagnostics.CodeAnalysis;
using System.Linq;

namespace Afterimage
{
    /// <summary>
    /// The types that a game was built with. <c>afterimage gen cs</c> writes it as <c>GameSchema.Instance</c>.
    /// </summary>
    public sealed class Schema
    {
        internal const int MaxPackedBytes = 16 << 20;
        internal const int MaxRefs = 1 << 16;

        internal Schema(Json json)
        {
            Demand(json.Exists, "it holds no schema");
            Raw = json.Raw;
            Name = json["name"].Text;
            TickRate = (int)json["tickRate"].Whole(1, 128, "the tick rate");
            foreach (Json table in json["tables"].Items) Tables[table["name"].Text] = table["entries"].Texts;
            Entities = Array.ConvertAll(json["entities"].Items, type => new TypeSchema(type));
            Inputs = Array.ConvertAll(json["inputs"].Items, type => new TypeSchema(type));
            Channels = json["channels"].Items.Length;
            Messages = Array.ConvertAll(json["messages"].Items, message => new MessageSchema(message, Channels));
        }

        /// <summary>The game's name.</summary>
        public string Name { get; }

        /// <summary>How many ticks the server runs in a second.</summary>
        public int TickRate { get; }

        internal string Raw { get; }
        internal Dictionary<string, string[]> Tables { get; } = new();
        internal TypeSchema[] Entities { get; }
        internal TypeSchema[] Inputs { get; }
        internal MessageSchema[] Messages { get; }
        internal int Channels { get; }

        /// <summary>
        /// Reads what <c>afterimage gen schema</c> prints. It throws a FormatException for anything else.
        /// </summary>
        public static Schema Parse(string json) =>
            new(Json.Parse(json ?? throw new ArgumentNullException(nameof(json))));

        internal static void Demand([DoesNotReturnIf(false)] bool condition, string what)
        {
            if (!condition) throw new FormatException(what);
        }
    }

    /// <summary>How a client fills the time between an entity's updates.</summary>
    public enum Smoothing
    {
        /// <summary>Blends between updates, and carries on past the newest.</summary>
        Extrapolate,
        /// <summary>Blends between updates, and waits at the newest.</summary>
        Interpolate,
        /// <summary>Shows each update as it is.</summary>
        Snap,
    }

    internal sealed class TypeSchema
    {
        public readonly string Name;
        public readonly Field[] Fields;
        public readonly string Prediction;
        public readonly Smoothing Smoothing;
        public readonly double CoastSeconds;

        public TypeSchema(Json json)
        {
            Schema.Demand(json["name"].Exists, "a type has no name");
            Name = json["name"].Text;
            Fields = Array.ConvertAll(json["fields"].Items, field => new Field(field));
            Prediction = json["prediction"].Text;
            Smoothing = (Smoothing)json["smoothing"]["mode"].Whole(0, 2, $"the smoothing of {Name}");
            CoastSeconds = json["smoothing"]["coastSeconds"].Number;
        }
    }

    internal sealed class MessageSchema
    {
        public readonly TypeSchema Body;
        public readonly TypeSchema? Reply;
        public readonly string Delivery;
        public readonly string Sender;
        public readonly int Channel;
        public readonly int MaxBytes;
        public readonly bool Echo;

        public MessageSchema(Json json, int channels)
        {
            Body = new TypeSchema(json["body"]);
            Reply = json["reply"].Exists ? new TypeSchema(json["reply"]) : null;
            Delivery = json["delivery"].Text;
            Schema.Demand(Delivery is "reliable" or "unreliable" or "newest", $"{Body.Name} has an unknown delivery");
            Sender = json["sender"].Text;
            Channel = (int)json["channel"].Whole(0, channels - 1, $"the channel of {Body.Name}");
            MaxBytes = (int)json["maxBytes"].Whole(0, 2 * Schema.MaxPackedBytes, $"the size limit of {Body.Name}");
            Echo = json["echo"].Flag;
        }
    }

    internal sealed class Scale
    {
        public readonly double Step, Origin, Low, High;
        public readonly int Min, Max;

        public Scale(Json json)
        {
            (Step, Origin, Low, High) =
                (json["step"].Number, json["origin"].Number, json["low"].Number, json["high"].Number);
            Min = (int)json["min"].Whole(int.MinValue, int.MaxValue, "a scale's minimum");
            Max = (int)json["max"].Whole(Min, int.MaxValue, "a scale's maximum");
            Schema.Demand(Step > 0, "a scale has no step");
        }
    }

    /// <summary>Each member is that of the same name in docs/protocol.md.</summary>
    internal sealed class Field
    {
        public readonly string Name, Kind, Audience, Role, Min, Max;
        public readonly bool Spawn, Reliable, Press, Snap, Unpredicted, Unsigned;
        public readonly double Default, Threshold, Teleport;
        public readonly int Dims, Precision, Bits, Len;
        public readonly string[] Names, Tables;
        public readonly Scale? Scale;
        public readonly Field? Key, Elem;
        public readonly Field[] Fields;

        /// <summary>Set on a field of the server's entities that the game lacks.</summary>
        public bool Unknown;

        public Field(Json json)
        {
            (Name, Kind, Audience, Role) =
                (json["name"].Text, json["kind"].Text, json["audience"].Text, json["role"].Text);
            (Min, Max, Unsigned) = (json["min"].Text, json["max"].Text, json["unsigned"].Flag);
            (Spawn, Reliable, Press) = (json["spawn"].Flag, json["reliable"].Flag, json["press"].Flag);
            (Snap, Unpredicted) = (json["snap"].Flag, json["unpredicted"].Flag);
            (Default, Threshold, Teleport) =
                (json["default"].Number, json["threshold"].Number, json["teleport"].Number);
            Dims = (int)json["dims"].Whole(0, 4, $"the number of components of {Name}");
            Precision = (int)json["precision"].Whole(0, 64, $"the precision of {Name}");
            Bits = (int)json["bits"].Whole(0, 31, $"the number of bits of {Name}");
            Len = (int)json["len"].Whole(0, 8 * Schema.MaxPackedBytes, $"the length of {Name}");
            (Names, Tables) = (json["names"].Texts, json["tables"].Texts);
            Scale = json["scale"].Exists ? new Scale(json["scale"]) : null;
            Key = json["key"].Exists ? new Field(json["key"]) : null;
            Elem = json["elem"].Exists ? new Field(json["elem"]) : null;
            Fields = Array.ConvertAll(json["fields"].Items, field => new Field(field));
        }

        /// <summary>Is the same for two fields that one member of a game's struct can stand for.</summary>
        public string GameKind => Kind switch
        {
            "choice" => "string",
            "array" => "slice",
            "float" or "angle" or "rotation" => Dims switch { 1 => "float", 2 => "Vec2", 3 => "Vec3", _ => "Quat" },
            _ => Kind,
        };

        public bool HasRoundedFloats =>
            Scale != null || Bits > 0 || Elem?.HasRoundedFloats == true || Fields.Any(field => field.HasRoundedFloats);
    }
}
