// Moves a game's struct to and from a Value, with no reflection. The struct passes each field through a method here,
// and keeps the result: the server's value when loading, and its own when storing. A field is looked up by name in the
// first pass, and by its turn after that. So the server may have more fields, fewer, or another order.

#nullable enable
using System;
using System.Linq;
using System.Runtime.CompilerServices;

namespace Afterimage
{
    /// <summary>
    /// Carries the fields of a struct to and from the server's form. Only an IData's Bind calls it. Each method takes a
    /// field's name and its value, and returns what to assign to it. An element or a key has the empty name.
    /// </summary>
    public sealed partial class FieldBinder
    {
        private readonly (Field Field, FieldCodec Codec, int At)[] members;

        private Binding[] bindings = System.Array.Empty<Binding>();
        private Value value = null!;
        private int start, next;
        private Pass pass;

        internal FieldBinder(StructCodec codec) : this(codec.Members) { }

        private FieldBinder(params (Field, FieldCodec, int)[] members) => this.members = members;

        internal enum Pass
        {
            Load,
            /// <summary>Loads all but the lists, for an entity that has only moved.</summary>
            LoadNumbers,
            /// <summary>Stores an entity, which keeps whatever the game cannot express.</summary>
            Store,
            /// <summary>Stores an input, in which an enum value that the server lacks goes as its first.</summary>
            StoreInput,
            /// <summary>Stores a message, so that packing it refuses what the server cannot be told.</summary>
            StoreMessage,
        }

        private bool Loading => pass <= Pass.LoadNumbers;

        /// <summary>Whether the server has fields here that the game lacks.</summary>
        private bool IsPartial
        {
            get
            {
                int bound = 0;
                foreach (Binding binding in bindings)
                {
                    if (binding.Inner?.IsPartial == true) return true;
                    if (binding.Codec != null) bound++;
                }
                return bindings.Length > 0 && bound < members.Length;
            }
        }

        /// <summary>Binds a bool.</summary>
        public bool Bool(string name, bool field) => Cell(Next(name, "bool"), field ? 1 : 0) != 0;

        /// <summary>Binds an integer that a long can hold.</summary>
        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        public long Int(string name, long field) => Cell(Next(name, "int"), field);

        /// <summary>Binds a ulong.</summary>
        public ulong UInt(string name, ulong field)
        {
            Binding binding = Next(name, "int");
            bool fits = field <= long.MaxValue || binding.Codec is IntCodec { IsHuge: true };
            long cell = Cell(binding, fits ? (long)field : long.MaxValue);
            return Loading ? (ulong)cell : field;
        }

        /// <summary>Binds an integer enum, given the names of the game's values in order.</summary>
        public long Enum(string name, long field, string[] names)
        {
            Binding binding = Next(name, "int");
            if (binding.Field == null || binding.Field.Names.Length == 0) return Cell(binding, field);
            long[] numbers = binding.Numbers ??= Versions.Renumber(binding.Field.Names, names);
            ref long cell = ref value.Cells[start + binding.At];
            if (Loading) return (ulong)cell < (ulong)numbers.Length ? numbers[cell] : cell;
            int served = System.Array.IndexOf(numbers, field);
            if (served >= 0 || pass == Pass.StoreMessage) cell = served;
            else if (pass == Pass.StoreInput) cell = 0;
            return field;
        }

        /// <summary>Binds a reference to an entity.</summary>
        public Entity Entity(string name, Entity field) => new(Cell(Next(name, "ref"), field.Id));

        /// <summary>Binds a time.</summary>
        public Timestamp Time(string name, Timestamp field) => Timestamp.FromCell(Cell(Next(name, "time"), field.Cell));

        /// <summary>Binds a float, a double or an angle.</summary>
        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        public double Float(string name, double field) => Component(Next(name, "float"), 0, field);

        /// <summary>Binds a vector in the plane.</summary>
        public Vec2 Vec2(string name, Vec2 field)
        {
            Binding binding = Next(name, "Vec2");
            return new Vec2((float)Component(binding, 0, field.X), (float)Component(binding, 1, field.Y));
        }

        /// <summary>Binds a vector in space.</summary>
        public Vec3 Vec3(string name, Vec3 field)
        {
            Binding binding = Next(name, "Vec3");
            if (Loading && binding.Codec != null)
            {
                int at = start + binding.At;
                return new Vec3((float)value.Float(at), (float)value.Float(at + 1), (float)value.Float(at + 2));
            }
            return new Vec3(
                (float)Component(binding, 0, field.X), (float)Component(binding, 1, field.Y),
                (float)Component(binding, 2, field.Z));
        }

        /// <summary>Binds a rotation.</summary>
        public Quat Quat(string name, Quat field)
        {
            Binding binding = Next(name, "Quat");
            return new Quat(
                (float)Component(binding, 0, field.X), (float)Component(binding, 1, field.Y),
                (float)Component(binding, 2, field.Z), (float)Component(binding, 3, field.W));
        }

        /// <summary>Binds a string, which may be of an enum or a table. Null counts as empty.</summary>
        public string String(string name, string? field)
        {
            Binding binding = Next(name, "string");
            if (Loading) return (binding.Codec == null ? null : (string?)value.Objects[start + binding.At]) ?? "";
            bool unknown = pass == Pass.Store && binding.Codec is ChoiceCodec choice && !choice.Has(field);
            if (binding.Codec != null && !unknown) value.Objects[start + binding.At] = field?.Length > 0 ? field : null;
            return field!;
        }

        /// <summary>Binds bytes. Null counts as empty.</summary>
        public byte[] Bytes(string name, byte[]? field)
        {
            Binding binding = Next(name, "bytes");
            if (pass == Pass.LoadNumbers) return field!;
            ReadOnlySpan<byte> held = binding.Codec == null ? null : (byte[]?)value.Objects[start + binding.At];
            bool same = Util.Same(held, field);
            if (Loading) return same && field != null ? field : held.ToArray();
            if (!same && binding.Codec != null)
            {
                value.Objects[start + binding.At] = field?.Length > 0 ? field.Clone() : null;
            }
            return field!;
        }

        /// <summary>Binds a struct.</summary>
        public T Struct<T>(string name, T field) where T : struct, IData
        {
            Binding binding = Next(name, "struct");
            binding.Inner ??= binding.Codec is StructCodec codec ? new FieldBinder(codec) : new FieldBinder();
            field.Bind(binding.Inner.Begin(value, start + binding.At, pass));
            return field;
        }

        /// <summary>Returns a value that holds what a client sends for the fields that it lacks.</summary>
        internal static Value Defaults(StructCodec codec)
        {
            Value defaults = codec.Zero();
            foreach (Part part in Part.Of(codec))
            {
                if (part.Codec is FloatCodec) defaults.SetFloat(part.At, part.Field.Default);
                else if (part.Codec is IntCodec) defaults.Cells[part.At] = (long)part.Field.Default;
            }
            codec.Round(defaults, 0);
            return defaults;
        }

        /// <summary>Starts a pass over the struct at a cell of a value.</summary>
        internal FieldBinder Begin(Value within, int at, Pass kind)
        {
            value = within;
            start = at;
            next = 0;
            pass = kind;
            return this;
        }

        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        private Binding Next(string name, string kind)
        {
            if (next == bindings.Length) Resolve(name, kind);
            return bindings[next++];
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        private void Resolve(string name, string kind)
        {
            var (field, codec, at) =
                System.Array.Find(members, member => member.Field.Name == name && member.Field.Audience != "server");
            if (field != null && field.GameKind != kind)
            {
                throw new InvalidOperationException(
                    $"{codec.Path} is a {field.GameKind} on the server, and a {kind} in the game; "
                    + "run afterimage gen cs again");
            }
            bindings = bindings.Append(new Binding(field, codec, at)).ToArray();
        }

        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        private long Cell(Binding binding, long field)
        {
            if (Loading) return binding.Codec == null ? 0 : value.Cells[start + binding.At];
            if (binding.Codec != null) value.Cells[start + binding.At] = field;
            return field;
        }

        [MethodImpl(MethodImplOptions.AggressiveInlining)]
        private double Component(Binding binding, int i, double field)
        {
            if (Loading) return binding.Codec == null ? 0 : value.Float(start + binding.At + i);
            if (binding.Codec is FloatCodec codec) value.SetFloat(start + binding.At + i, codec.Narrow(field));
            return field;
        }

        /// <summary>One of the game's fields. It has no codec if the server lacks it.</summary>
        private sealed class Binding
        {
            public readonly Field? Field;
            public readonly FieldCodec? Codec;
            public readonly int At;

            /// <summary>For a struct's fields or a list's elements, and for a map's keys.</summary>
            public FieldBinder? Inner, Keys;

            /// <summary>The game's number for each of the server's enum values.</summary>
            public long[]? Numbers;

            /// <summary>Where a list is stored, to see whether it has changed.</summary>
            public Value? Scratch;

            /// <summary>What an entry of a message's list starts from, for the fields that the game lacks.</summary>
            public Value? Blank;

            public Binding(Field? field, FieldCodec? codec, int at) => (Field, Codec, At) = (field, codec, at);
        }
    }
}
