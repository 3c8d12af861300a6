// Compiles the fields that the server's welcome describes into codecs. Each is checked as it is compiled, so that no
// welcome can cause unbounded work. Start at Compile, then read Layout.cs; FieldBinder.cs reaches the game's structs.

#nullable enable
using System;
using System.Globalization;
using System.Linq;

namespace Afterimage
{
    internal sealed class Bind
    {
        private const int MaxDepth = 16;
        private readonly Schema schema;

        /// <summary>Whether floats go unrounded, as they do to a viewer who predicts.</summary>
        private readonly bool exact;

        private Bind(Schema schema, bool exact) => (this.schema, this.exact) = (schema, exact);

        public static StructCodec Compile(TypeSchema type, Schema schema, bool exact = false) =>
            Checked(new Bind(schema, exact).Struct(type.Fields, type.Name, 1), type.Name);

        private static T Checked<T>(T codec, string path) where T : FieldCodec
        {
            Schema.Demand(codec.Size.MaxBytes <= Schema.MaxPackedBytes
                && codec.Size.Refs <= Schema.MaxRefs, $"{path} is too large");
            codec.Path = path;
            return codec;
        }

        private static IntCodec Integer(Field field, string path)
        {
            long Bound(string text)
            {
                if (text.Length == 0) return 0;
                bool parsed = long.TryParse(
                    text, NumberStyles.AllowLeadingSign, CultureInfo.InvariantCulture, out long bound);
                return parsed ? bound : throw new FormatException($"{path} has a bound that is not a number");
            }
            long min = Bound(field.Min), max = Bound(field.Max);
            Schema.Demand(field.Unsigned ? (ulong)min <= (ulong)max : min <= max, $"{path} has an empty range");
            return new IntCodec(min, max, field.Unsigned && max < 0);
        }

        private FieldCodec Compile(Field? field, string outer, int depth)
        {
            Schema.Demand(field != null, $"{outer} lacks its key or element");
            string path = field.Name.Length > 0 ? $"{outer}.{field.Name}" : outer;
            Schema.Demand(depth <= MaxDepth, $"{path} is nested too deep");
            return Checked(CodecOf(field, path, depth + 1), path);
        }

        private FieldCodec CodecOf(Field field, string path, int depth) => field.Kind switch
        {
            "bool" => new IntCodec(0, 1),
            "int" => Integer(field, path),
            "choice" => Choice(field, path),
            "time" => new TimeCodec(),
            "float" or "angle" or "rotation" => Float(field, path),
            "ref" => new RefCodec(),
            "string" => new StringCodec(field.Len),
            "bytes" => new BytesCodec(field.Len),
            "array" => new ArrayCodec(Element(field, path, depth), field.Len),
            "slice" => new SliceCodec(null, Element(field, path, depth), field.Len),
            "map" => Map(field, path, depth),
            "struct" => Struct(field.Fields, path, depth),
            _ => throw new FormatException($"{path} is of the unknown kind {field.Kind}"),
        };

        private StructCodec Struct(Field[] fields, string path, int depth)
        {
            Schema.Demand(
                fields.Select(field => field.Name).Distinct().Count() == fields.Length, $"{path} repeats a field");
            return new StructCodec(fields, Array.ConvertAll(fields, field => Compile(field, path, depth)));
        }

        /// <summary>Elements that cost no bits would let a few bytes ask for any amount of work.</summary>
        private FieldCodec Element(Field field, string path, int depth)
        {
            FieldCodec elem = Compile(field.Elem, path, depth);
            Schema.Demand(elem.Size.MaxBits + elem.Size.Refs > 0, $"the elements of {path} carry nothing");
            return elem;
        }

        private SliceCodec Map(Field field, string path, int depth)
        {
            Schema.Demand(field.Key?.Kind is "bool" or "int" or "string", $"{path} has no usable key");
            FieldCodec key = Compile(field.Key, path, depth);
            Schema.Demand(key.Size.MaxBits > 0 || field.Len <= Schema.MaxRefs, $"the keys of {path} carry nothing");
            return new SliceCodec(key, Compile(field.Elem, path, depth), field.Len);
        }

        private ChoiceCodec Choice(Field field, string path)
        {
            string[] Entries(string table) => schema.Tables.TryGetValue(table, out var entries)
                ? entries
                : throw new FormatException($"{path} needs the missing table {table}");
            return new ChoiceCodec(field.Names.Prepend("").Concat(field.Tables.SelectMany(Entries)).ToArray());
        }

        private FloatCodec Float(Field field, string path)
        {
            bool shaped = field.Kind == "float" ? field.Dims > 0 : field.Dims == (field.Kind == "angle" ? 1 : 4);
            Schema.Demand(shaped && field.Precision is 32 or 64, $"{path} has no usable shape");
            Schema.Demand(field.Bits == 0 || field.Kind == "angle"
                || (field.Kind == "rotation" && field.Bits > 1), $"{path} has no usable bits");
            Schema.Demand(field.Scale == null || field.Kind == "float", $"{path} has no usable scale");
            return new FloatCodec(field, exact);
        }
    }
}
